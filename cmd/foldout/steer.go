package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/words"
)

// The verbs that steer a deployment. Each sends one operator event.

func init() {
	verbs = append(verbs, scaleCommand, pauseCommand, resumeCommand, restartCommand, promoteCommand)
}

// An action makes the event that a verb's arguments ask for.
type action func(ctx context.Context, s *sender, args []string) (events.Event, error)

// operatorVerb completes a verb that sends one event. If named, its first
// argument is a name that may lack its namespace.
func operatorVerb(cmd *cobra.Command, named bool, act action) *cobra.Command {
	cmd.GroupID = groupSteer
	_, withSender := senderFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withSender(func(ctx context.Context, s *sender) (err error) {
			if named {
				if args[0], err = s.FullName(ctx, args[0]); err != nil {
					return err
				}
			}
			event, err := act(ctx, s, args)
			if err != nil {
				return err
			}
			applied, err := s.send(ctx, event)
			if applied && err == nil {
				newScreen(cmd.OutOrStdout()).printf("Recorded: %s", words.Event(event))
			}
			return err
		})
	}
	return cmd
}

func scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "scale DEPLOYMENT REPLICAS",
		Short:   "Set how many machines a deployment has",
		Example: "  foldout scale workers 12",
	}
	confirmFlag(cmd)
	var replicas int
	cmd.Flags().IntVar(&replicas, "replicas", 0, "the number, in place of the second argument")
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("replicas") {
			return takes("DEPLOYMENT")(cmd, args)
		}
		if err := takes("DEPLOYMENT", "REPLICAS")(cmd, args); err != nil {
			return err
		}
		if replicas, err = strconv.Atoi(args[1]); err != nil {
			return usagef("REPLICAS must be a whole number, not %q", args[1])
		}
		return nil
	}
	return operatorVerb(cmd, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Scale{Deployment: args[0], Replicas: &replicas}, nil
	})
}

func pauseCommand() *cobra.Command {
	return operatorVerb(&cobra.Command{
		Use: "pause DEPLOYMENT", Args: takes("DEPLOYMENT"),
		Short:   "Stop a rollout; repair and resizing go on",
		Example: "  foldout pause workers",
	}, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Pause{Deployment: args[0]}, nil
	})
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume DEPLOYMENT", Args: takes("DEPLOYMENT"),
		Short:   "Continue a paused rollout, or try a halted one again",
		Example: "  foldout resume workers",
	}
	cmd.Flags().Bool("confirm", false, "roll out again a template that an operator has rolled back")
	return operatorVerb(cmd, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Resume{Deployment: args[0]}, nil
	})
}

func restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restart DEPLOYMENT", Args: takes("DEPLOYMENT"),
		Short: "Replace all of a deployment's machines, keeping the template",
		Example: `  foldout restart workers
  foldout restart workers --id ticket-4711    # safe to run twice`,
	}
	confirmFlag(cmd)
	id := cmd.Flags().String("id", "", "`TEXT` that names the request, so that repeating it changes nothing")
	return operatorVerb(cmd, true, func(_ context.Context, _ *sender, args []string) (events.Event, error) {
		return &events.Restart{Deployment: args[0], ID: cmp.Or(*id, uuid.NewString())}, nil
	})
}

func promoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "promote DEPLOYMENT", Args: takes("DEPLOYMENT"),
		Short: "End the stage that a rollout is at",
		Example: `  foldout promote workers
  foldout promote workers --stage 1    # safe to run twice`,
	}
	cmd.Flags().Bool("confirm", false, "go ahead even if the stage's machines do not all serve")
	stage := cmd.Flags().Int("stage", 0, "the stage to end, counting from 1 (default: the present one)")
	return operatorVerb(cmd, true, func(ctx context.Context, s *sender, args []string) (events.Event, error) {
		promote := &events.Promote{Deployment: args[0], Stage: *stage}
		if promote.Stage != 0 {
			return promote, nil
		}
		status, err := query.Ask[projections.Status](ctx, s.Answerer, query.Request{Verb: "status", Name: args[0], Brief: true})
		if err != nil {
			return nil, err
		}
		// Outside the stages, the engine refuses stage 1 with the reason.
		for _, d := range status.Deployments {
			promote.Stage = max(d.Stage, 1)
		}
		for _, p := range status.Pools {
			promote.Stage = max(p.Stage, 1)
		}
		return promote, nil
	})
}
