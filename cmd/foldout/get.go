package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/specs"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

func init() { verbs = append(verbs, getCommand) }

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get [NAME]", GroupID: groupAsk, Args: takes("[NAME]"),
		Short: "Print the live specs, in a form that apply takes back",
		Long: `Get prints the specs of the fleet and of its deployments, pools, health checks and budgets, or those
of one name, as YAML. Applying them again changes nothing.`,
		Example: `  foldout get workers
  foldout get > fleet.yaml
  foldout get -o json | jq '.[].strategy'`,
	}
	t, f := targetFlags(cmd), outputFlag(cmd, "yaml")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return t.withAnswerer(cmd, func(ctx context.Context, answerer query.Answerer) error {
			s, err := ask.State(ctx, answerer)
			if err != nil {
				return err
			}
			live := specs.Live(s)
			if len(args) > 0 {
				live = slices.DeleteFunc(live, func(e events.Event) bool {
					return e.About() == "" || e.About() != args[0] && words.Short(e.About()) != args[0]
				})
				if len(live) == 0 {
					return fmt.Errorf("there is no deployment, pool, health check or budget named %q", args[0])
				}
			}
			if f.isJSON() {
				return files.WriteJSON(cmd.OutOrStdout(), live)
			}
			return files.WriteYAML(cmd.OutOrStdout(), live)
		})
	}
	return cmd
}
