package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube/drive/nodes"
	"github.com/foldout-dev/foldout/adapters/kube/live"
)

// nodeFlags are those that turn drive from Cluster API's machines to any cluster's nodes.
type nodeFlags struct {
	cmd                *cobra.Command
	file               string
	uninstall, confirm bool
}

func driveNodeFlags(cmd *cobra.Command) *nodeFlags {
	f := &nodeFlags{cmd: cmd}
	cmd.Flags().StringVarP(&f.file, "file", "f", "", "roll the nodes of the pools in `FILE`, in place of driving Cluster API")
	cmd.Flags().BoolVar(&f.uninstall, "uninstall", false, "take the taints, cordons and annotations of a stopped driver off all nodes, and exit")
	cmd.Flags().BoolVar(&f.confirm, "confirm", false, "with --uninstall, also uncordon the nodes that have failed, are borrowed or are being updated")
	cmd.MarkFlagsMutuallyExclusive("uninstall", "file", "namespace")
	cmd.MarkFlagsMutuallyExclusive("uninstall", "dry-run")
	return f
}

func (f *nodeFlags) given() bool { return f.cmd.Flags().Changed("file") || f.uninstall || f.confirm }

func (f *nodeFlags) run(cluster live.Config, t *target, dryRun bool, probes string) (err error) {
	var config *nodes.Config
	switch {
	case f.confirm && !f.uninstall:
		return usagef("--confirm goes with --uninstall")
	case !f.uninstall:
		if config, err = nodes.Load(f.file); err != nil {
			return err
		}
	}
	w, err := live.Open(cluster)
	switch ctx, out := f.cmd.Context(), (printableWriter{f.cmd}); {
	case err != nil:
		return err
	case f.uninstall:
		return nodes.Uninstall(ctx, w, f.confirm, out)
	case dryRun:
		return nodes.DryRun(ctx, w, config, t.fleet, out)
	}
	return t.withClient(f.cmd, func(ctx context.Context, c *client.Client) error {
		d, err := nodes.New(w, c, config, t.fleet, cluster.Log)
		if err != nil {
			return err
		}
		return runDriver(ctx, d, t.fleet, probes)
	})
}
