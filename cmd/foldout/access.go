package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
)

// natsAccess holds the credentials and TLS settings, under the names that the
// NATS command line uses. A password has no flag, since flags show in ps.
type natsAccess struct {
	creds, nkey, user, cert, key, ca string
	tlsFirst                         bool
}

func (a *natsAccess) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.creds, "creds", "", "NATS credentials `FILE` ($NATS_CREDS)")
	flags.StringVar(&a.nkey, "nkey", "", "NATS nkey seed `FILE` ($NATS_NKEY)")
	flags.StringVar(&a.user, "user", "", "NATS user `NAME` ($NATS_USER), with $NATS_PASSWORD")
	flags.StringVar(&a.cert, "tlscert", "", "TLS client certificate `FILE` ($NATS_CERT)")
	flags.StringVar(&a.key, "tlskey", "", "TLS client key `FILE` ($NATS_KEY)")
	flags.StringVar(&a.ca, "tlsca", "", "TLS certificate authority `FILE` ($NATS_CA)")
	flags.BoolVar(&a.tlsFirst, "tlsfirst", false, "start TLS before the server's greeting, for one with handshake_first ($NATS_TLSFIRST=true)")
}

func (a *natsAccess) options() ([]nats.Option, error) {
	setting := func(flag, variable string) string { return cmp.Or(flag, os.Getenv(variable)) }
	var options []nats.Option
	if file := setting(a.creds, "NATS_CREDS"); file != "" {
		options = append(options, nats.UserCredentials(file))
	}
	if file := setting(a.nkey, "NATS_NKEY"); file != "" {
		option, err := nats.NkeyOptionFromSeed(file)
		if err != nil {
			return nil, fmt.Errorf("nkey %s: %w", file, err)
		}
		options = append(options, option)
	}
	if user := setting(a.user, "NATS_USER"); user != "" {
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if token := os.Getenv("NATS_TOKEN"); token != "" {
		options = append(options, nats.Token(token))
	}
	switch cert, key := setting(a.cert, "NATS_CERT"), setting(a.key, "NATS_KEY"); {
	case cert != "" && key != "":
		options = append(options, nats.ClientCert(cert, key))
	case cert != "" || key != "":
		return nil, usagef("--tlscert and --tlskey go together")
	}
	if file := setting(a.ca, "NATS_CA"); file != "" {
		options = append(options, nats.RootCAs(file))
	}
	if a.tlsFirst || os.Getenv("NATS_TLSFIRST") == "true" {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}
