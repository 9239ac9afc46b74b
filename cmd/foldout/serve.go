package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/fleetlock"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/web"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/importing"
	"github.com/foldout-dev/foldout/projections/analysis"
)

func init() { verbs = append(verbs, serveCommand) }

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve --data DIR", GroupID: groupRun, Args: takes(),
		Short: "Run the engine",
		Long: `Serve reads a fleet's events, decides, and sends commands, until it is interrupted.
It runs its own NATS server on loopback, unless --nats names one to join. Its own server demands
$NATS_TOKEN, or $NATS_USER and $NATS_PASSWORD, if they are set, and beyond loopback they must be.
Of several daemons that serve a fleet, one leads and the others stand by.`,
		Example: `  foldout serve --data ./data
  foldout serve --data ./data --http 127.0.0.1:8080
  foldout serve --data ./data --notify-file /etc/foldout/webhook
  foldout serve --data /var/lib/foldout --nats nats://nats.internal:4222 --fleet eu --fleet us`,
	}
	config := daemon.Config{Zones: analysis.Zones, Answer: query.Serve}
	var access natsAccess
	flags := cmd.Flags()
	flags.StringVar(&config.Data, "data", "", "folder `DIR` for the journal and the embedded server's streams")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:4222", "`HOST:PORT` of the embedded NATS server")
	flags.BoolVar(&config.Access.Open, "listen-no-auth", false, "let anyone who can reach --listen beyond loopback do anything")
	flags.StringVar(&config.NATS, "nats", "", "`URL` of a NATS server to join instead")
	flags.StringArrayVar(&config.Fleets, "fleet", []string{"default"}, "`NAME` of a fleet to serve; may be repeated")
	flags.IntVar(&config.Replicas, "replicas", 1, "copies of each stream on a NATS cluster")
	flags.Int64Var(&config.MaxBytes, "max-bytes", 0, "make each stream with this size, for a NATS account with max_bytes_required")
	flags.StringVar(&config.Notify, "notify", "", "POST halts, approvals, finishes and stalls to this `URL` (or $FOLDOUT_NOTIFY, which ps does not show)")
	notifyFile := flags.String("notify-file", "", "`FILE` with that URL")
	flags.DurationVar(&config.StallAfter, "notify-stall", time.Hour, "tell of a rollout that has made no progress for this long")
	cmd.MarkFlagsMutuallyExclusive("notify", "notify-file")
	access.register(cmd)
	listener := listenerFlags(cmd, "", "also serve the timeline, the API, metrics and FleetLock on `HOST:PORT`")
	flags.StringVar(&listener.borrowTokenFile, "http-borrow-token-file", "", "`FILE` with a token that may only borrow and return (or $FOLDOUT_HTTP_BORROW_TOKEN)")
	flags.StringVar(&listener.config.Probes, "http-probes", "", probesUsage)
	fleetLock := flags.String("fleetlock", "", "serve FleetLock, which asks for no token, for the fleet `NAME` (default: the only fleet, unless HTTP has a token)")
	_ = cmd.MarkFlagRequired("data") // fails only for a flag that does not exist
	cmd.MarkFlagsMutuallyExclusive("listen", "nats")
	cmd.MarkFlagsMutuallyExclusive("listen-no-auth", "nats")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, name := range []string{"creds", "nkey", "tlscert", "tlskey", "tlsca", "tlsfirst"} {
			if flags.Changed(name) && config.NATS == "" {
				return usagef("--%s is for joining a server with --nats; the embedded one has no TLS, and takes a token or a password", name)
			}
		}
		if config.NATSOptions, err = access.options(); err != nil {
			return err
		}
		if config.Notify, err = webhookURL(cmd, config, *notifyFile); err != nil {
			return err
		}
		if err := importing.RefuseImported(config.Data); err != nil {
			return err
		}
		config.Access.Token, config.Access.User = os.Getenv("NATS_TOKEN"), cmp.Or(access.user, os.Getenv("NATS_USER"))
		config.Access.Password = os.Getenv("NATS_PASSWORD")
		config.Log = logger(cmd)
		if listener.config.Address != "" {
			return serveWithHTTP(cmd, config, listener, *fleetLock)
		}
		if *fleetLock != "" || listener.used() {
			return usagef("--fleetlock and the --http-… flags need --http HOST:PORT")
		}
		d, err := daemon.Start(cmd.Context(), config)
		if err != nil {
			return err
		}
		return d.Wait()
	}
	return cmd
}

// webhookURL returns "" only if no notifications are asked for. An empty flag is more likely an unset variable.
func webhookURL(cmd *cobra.Command, config daemon.Config, file string) (url string, err error) {
	flags := cmd.Flags()
	switch {
	case flags.Changed("notify"):
		url = config.Notify
	case flags.Changed("notify-file"):
		data, err := os.ReadFile(file)
		// What was given for the path may be the URL itself.
		if cause, is := errors.AsType[*fs.PathError](err); is && strings.Contains(file, "://") {
			return "", fmt.Errorf("--notify-file takes a file that holds the URL, and not the URL: %w", cause.Err)
		}
		if err != nil {
			return "", fmt.Errorf("--notify-file: %w", err)
		}
		url = strings.TrimPrefix(string(data), "\ufeff")
	default:
		url = os.Getenv("FOLDOUT_NOTIFY")
	}
	if url = strings.TrimSpace(url); url == "" && slices.ContainsFunc([]string{"notify", "notify-file", "notify-stall"}, flags.Changed) {
		return "", usagef("there is no URL to notify: give one with --notify, --notify-file or $FOLDOUT_NOTIFY")
	}
	if config.StallAfter <= 0 {
		return "", usagef("--notify-stall must be above 0s")
	}
	return url, nil
}

func serveWithHTTP(cmd *cobra.Command, config daemon.Config, listener *httpListener, fleetLock string) error {
	if fleetLock != "" && !slices.Contains(config.Fleets, fleetLock) {
		return usagef("--fleetlock %s is not among the fleets given with --fleet", fleetLock)
	}
	server, err := listener.listen(cmd)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	config.Decided = server.Decided
	d, err := daemon.Start(ctx, config)
	if err != nil {
		return errors.Join(err, server.Close())
	}
	if len(config.Fleets) == 1 && !server.Restricted() {
		fleetLock = config.Fleets[0]
	}
	site := web.Site{Daemon: d}
	for _, name := range config.Fleets {
		c, err := client.New(d.Conn(), name)
		if err != nil {
			stop()
			return errors.Join(err, d.Wait(), server.Close())
		}
		site.Fleets = append(site.Fleets, web.Fleet{Name: name, Ask: query.Remote(c.Conn(), name), Client: c})
		if name == fleetLock {
			site.FleetLock = fleetlock.New(c, config.Log)
		}
	}
	server.Mount(site)
	config.Log.Info("serving HTTP", "url", server.URL(), "fleetlock", fleetLock)
	return errors.Join(d.Wait(), server.Close())
}
