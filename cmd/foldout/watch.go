package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/outfile"
)

func init() { verbs = append(verbs, watchCommand) }

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "watch", GroupID: groupRun, Args: takes(),
		Short: "Follow a Kubernetes cluster",
		Long: `Watch follows the objects of Cluster API and OpenShift, and Nodes, until it is interrupted. It only
lists and watches. Everything it reports is in shadow mode: foldout advises, and issues no command.

With --record it needs no daemon, and writes a file for import and audit instead.`,
		Example: `  foldout watch
  foldout watch --namespace prod --node-kubeconfig prod.kubeconfig
  foldout watch --record upgrade.jsonl.gz`,
	}
	config, flags := clusterFlags(cmd), cmd.Flags()
	path := flags.String("record", "", "write a new recording `FILE`, gzipped if it ends in .gz, or - for standard output")
	handBack := flags.Bool("hand-back", false, "put specs that foldout is in charge of into shadow mode")
	t := targetFlags(cmd)
	for _, name := range []string{"nats", "data", "fleet", "hand-back"} {
		cmd.MarkFlagsMutuallyExclusive("record", name)
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("record") && *path == "" {
			return usagef("--record needs a file, or -")
		}
		config.Log = logger(cmd)
		w, err := live.Open(*config)
		switch {
		case err != nil:
			return err
		case *path == "-":
			return w.Record(cmd.Context(), cmd.OutOrStdout())
		case *path != "":
			return outfile.Record(*path, func(file io.Writer) error { return w.Record(cmd.Context(), file) })
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			return w.Shadow(ctx, c, live.ShadowOptions{Fleet: t.fleet, HandBack: *handBack})
		})
	}
	return cmd
}

func clusterFlags(cmd *cobra.Command) *live.Config {
	config, flags := new(live.Config), cmd.Flags()
	flags.StringVar(&config.Kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `FILE` (default: as kubectl finds it)")
	flags.StringVar(&config.Context, "context", "", "`NAME` of the context in that kubeconfig")
	flags.StringVar(&config.NodeKubeconfig, "node-kubeconfig", "", "read Nodes and OpenShift's objects from the cluster in this `FILE`")
	flags.StringVarP(&config.Namespace, "namespace", "n", "", "read namespaced objects only in namespace `NAME`")
	return config
}
