package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/adopt"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/ask"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() { verbs = append(verbs, adoptCommand) }

func adoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "adopt -f FILE --deployment NAME --template K=V", GroupID: groupSteer, Args: takes(),
		Short: "Take in existing hosts from a CSV file or an Ansible inventory",
		Long: `Adopt makes the hosts of an inventory members of an InPlace deployment, and changes no host.
Columns, groups and host variables become labels, except for those that look like secrets.

--template says what the hosts run, and becomes the template of a new deployment. A column with
the name of one of its fields says what each host runs. If some run something else, the
deployment is paused, unless a rollout is under way.

Running it again adds the new hosts, updates labels, and names the hosts that the file lacks.`,
		Example: `  foldout adopt -f netbox_devices.csv --deployment gpu --template kernel=6.1 --dry-run
  foldout adopt -f hosts.csv --deployment gpu --template kernel=6.1 --runs kernel="OS Version"
  ansible-inventory -i hosts.ini --list | foldout adopt -f - --deployment gpu --template kernel=6.1`,
	}
	var o adopt.Options
	flags := cmd.Flags()
	paths := flags.StringArrayP("file", "f", nil, "`PATH` of a CSV file or of the output of ansible-inventory --list, or - for standard input")
	deployment := flags.String("deployment", "", "`NAME` of the deployment, which is created if need be")
	template := flags.StringArray("template", nil, "`FIELD=VALUE` that the hosts run; may be repeated")
	runs := flags.StringArray("runs", nil, "`FIELD=COLUMN`: the column or host variable that says what each host runs; may be repeated")
	flags.StringVar(&o.NameColumn, "name-column", "", "`TITLE` of the column with the hosts' names (default: name, host, hostname, device, fqdn or the like)")
	flags.StringArrayVar(&o.SkipColumns, "skip-column", nil, "`TITLE` of a column or host variable to leave out; may be repeated")
	flags.StringArrayVar(&o.ReadyStatuses, "ready-status", nil, "`VALUE` in the column status that means that a host serves (default: active); may be repeated")
	dryRun := flags.Bool("dry-run", false, "say what would be adopted, and send nothing")
	for _, name := range []string{"file", "deployment", "template"} {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
	f := outputFlag(cmd)
	_, withSender := senderFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if len(*paths) > 1 {
			return usagef("adopt reads one file: run it once for each")
		}
		if o.Template, o.Runs, err = parseAdoptedTemplate(*deployment, *template, *runs); err != nil {
			return err
		}
		hosts, err := readInventory(cmd, (*paths)[0], o)
		if err != nil {
			return err
		}
		return withSender(func(ctx context.Context, s *sender) error {
			report, err := sendAdoption(ctx, s, hosts, *deployment, *dryRun)
			if err != nil {
				return err
			}
			warn(cmd, report.Warnings...)
			return show(cmd, f, adopted{report, *dryRun}, printAdopted)
		})
	}
	return cmd
}

func parseAdoptedTemplate(deployment string, templateFlags, runsFlags []string) (template events.Template, runs map[string]string, err error) {
	if template, err = parseFieldFlags("--template", "kernel=6.1", templateFlags); err != nil {
		return nil, nil, err
	}
	if runs, err = parseFieldFlags("--runs", "kernel=COLUMN", runsFlags); err != nil {
		return nil, nil, err
	}
	for _, field := range events.Template(runs).Fields() {
		if template[field] == "" {
			return nil, nil, usagef("--runs names the field %s, which needs a --template %s=VALUE too", field, field)
		}
	}
	if err := events.Validate(&events.Deployment{Name: deployment, Template: template}); err != nil {
		return nil, nil, usagef("the deployment's %v", err)
	}
	return template, runs, nil
}

func parseFieldFlags(flag, example string, pairs []string) (map[string]string, error) {
	fields := map[string]string{}
	for _, pair := range pairs {
		field, value, _ := strings.Cut(pair, "=")
		if field, value = strings.TrimSpace(field), strings.TrimSpace(value); field == "" || value == "" {
			return nil, usagef("%s %q needs a field and a value, as in %s", flag, pair, example)
		}
		if _, twice := fields[field]; twice {
			return nil, usagef("%s gives %s twice", flag, field)
		}
		fields[field] = value
	}
	return fields, nil
}

func readInventory(cmd *cobra.Command, path string, o adopt.Options) (*adopt.Inventory, error) {
	if path == "-" {
		return adopt.Read("standard input", cmd.InOrStdin(), o)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return adopt.Read(printable(path, false), file, o)
}

func sendAdoption(ctx context.Context, s *sender, hosts *adopt.Inventory, deployment string, dryRun bool) (*adopt.Report, error) {
	if s.Before == nil {
		return nil, errors.New("no engine answers, so adopt cannot tell which hosts are known; nothing was sent. Start `foldout serve` first")
	}
	fleet, err := ask.State(ctx, s.Answerer)
	if err != nil {
		return nil, err
	}
	batch, report, err := hosts.Plan(fleet, deployment, events.TimeOf(time.Now()))
	if err != nil || len(batch) == 0 {
		return report, err
	}
	s.Sign(batch)
	if err := analysis.Try(fleet, batch); err != nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	if !dryRun {
		_, err = s.send(ctx, batch...)
	}
	return report, err
}
