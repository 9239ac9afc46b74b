package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() { verbs = append(verbs, serveCommand) }

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve --data DIR", GroupID: groupRun, Args: takes(),
		Short: "Run the engine",
		Long: `Serve reads a fleet's events, decides, and sends commands, until it is interrupted.
It runs its own NATS server on loopback, unless --nats names one to join.`,
		Example: `  foldout serve --data ./data
  foldout serve --data /var/lib/foldout --nats nats://nats.internal:4222 --fleet eu --fleet us`,
	}
	config := daemon.Config{Zones: analysis.Zones, Answer: query.Serve}
	var access natsAccess
	flags := cmd.Flags()
	flags.StringVar(&config.Data, "data", "", "folder `DIR` for the journal and the embedded server's streams")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:4222", "`HOST:PORT` of the embedded NATS server")
	flags.StringVar(&config.NATS, "nats", "", "`URL` of a NATS server to join instead")
	flags.StringArrayVar(&config.Fleets, "fleet", []string{"default"}, "`NAME` of a fleet to serve; may be repeated")
	flags.IntVar(&config.Replicas, "replicas", 1, "copies of each stream on a NATS cluster")
	access.register(cmd)
	_ = cmd.MarkFlagRequired("data") // fails only for a flag that does not exist
	cmd.MarkFlagsMutuallyExclusive("listen", "nats")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.NATSOptions, err = access.options(); err != nil {
			return err
		}
		config.Log = logger(cmd)
		d, err := daemon.Start(cmd.Context(), config)
		if err != nil {
			return err
		}
		return d.Wait()
	}
	return cmd
}

func logger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
