package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube/drive"
	"github.com/foldout-dev/foldout/adapters/kube/live"
	"github.com/foldout-dev/foldout/adapters/web"
)

func init() { verbs = append(verbs, driveCommand) }

func driveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "drive", GroupID: groupRun, Args: takes(),
		Short: "Follow a Kubernetes cluster, and choose which of its machines go",
		Long: `Drive is watch, and for each MachineDeployment with the annotation foldout.dev/drive it also deletes the
machines that foldout chooses. Cluster API still creates, drains and destroys them. An admission policy
refuses Cluster API's own deletions there, so while no driver runs, nothing is deleted or repaired.

To hand a deployment back: kubectl annotate machinedeployment NAME foldout.dev/drive-

With -f it rolls the nodes of any cluster instead, and needs no Cluster API. For each node that the
engine chooses it cordons, drains, runs your Job or program, verifies the node and restores it.`,
		Example: `  foldout drive --dry-run
  foldout drive --namespace prod --node-kubeconfig prod.kubeconfig
  foldout drive -f pools.yaml --dry-run
  foldout drive -f pools.yaml`,
	}
	config := clusterFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "write nothing to the cluster, and print what would be deleted or updated")
	probes := cmd.Flags().String("http-probes", "", probesUsage)
	t, nodes := targetFlags(cmd), driveNodeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if config.Log = logger(cmd); nodes.given() {
			return nodes.run(*config, t, *dryRun, *probes)
		}
		w, err := live.Open(*config)
		if err != nil {
			return err
		}
		opt := drive.Options{Fleet: t.fleet, Log: config.Log}
		if *dryRun {
			opt.DryRun = printableWriter{cmd}
		}
		return t.withClient(cmd, func(ctx context.Context, c *client.Client) error {
			d, err := drive.New(w, c, opt)
			if err != nil {
				return err
			}
			return runDriver(ctx, d, t.fleet, *probes)
		})
	}
	return cmd
}

// A driver acts on a cluster.
type driver interface {
	Run(context.Context) error
	Trouble() error
}

func runDriver(ctx context.Context, d driver, fleet, probes string) error {
	if probes != "" {
		listener, err := web.ListenForProbes(probes)
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.ServeDriver(fleet, d.Trouble)
	}
	return d.Run(ctx)
}

// A printableWriter keeps the control characters in a cluster's text from the terminal.
type printableWriter struct{ cmd *cobra.Command }

func (w printableWriter) Write(p []byte) (int, error) {
	_, err := w.cmd.OutOrStdout().Write([]byte(printable(string(p), true)))
	return len(p), err
}
