package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/web"
)

const probesUsage = "answer /healthz, /readyz and /metrics, and nothing else, on `HOST:PORT`, with no token"

// An httpListener holds the HTTP flags. A token has no flag of its own, since flags show in ps.
type httpListener struct {
	config                                    web.Config
	tokenFile, readTokenFile, borrowTokenFile string
}

func listenerFlags(cmd *cobra.Command, address, usage string) *httpListener {
	l := new(httpListener)
	flags := cmd.Flags()
	flags.StringVar(&l.config.Address, "http", address, usage)
	flags.StringVar(&l.tokenFile, "http-token-file", "", "`FILE` with the token that HTTP asks for (or $FOLDOUT_HTTP_TOKEN)")
	flags.StringVar(&l.readTokenFile, "http-read-token-file", "", "`FILE` with a token that may only read (or $FOLDOUT_HTTP_READ_TOKEN)")
	flags.BoolVar(&l.config.NoAuth, "http-no-auth", false, "listen beyond loopback without a token, so that anyone who can connect is let in")
	flags.StringArrayVar(&l.config.Hosts, "http-host", nil, "a DNS `NAME` by which clients reach this server; may be repeated")
	flags.StringVar(&l.config.CertFile, "http-cert", "", "TLS certificate `FILE`")
	flags.StringVar(&l.config.KeyFile, "http-key", "", "TLS key `FILE`")
	cmd.MarkFlagsRequiredTogether("http-cert", "http-key")
	return l
}

// used reports whether any flag but the address was given.
func (l *httpListener) used() bool {
	return l.tokenFile+l.readTokenFile+l.borrowTokenFile+l.config.CertFile+l.config.Probes != "" || l.config.NoAuth || len(l.config.Hosts) > 0
}

func (l *httpListener) listen(cmd *cobra.Command) (_ *web.Server, err error) {
	config := l.config
	config.Log = logger(cmd)
	if config.Token, err = httpToken(l.tokenFile, "FOLDOUT_HTTP_TOKEN"); err != nil {
		return nil, err
	}
	if config.ReadToken, err = httpToken(l.readTokenFile, "FOLDOUT_HTTP_READ_TOKEN"); err != nil {
		return nil, err
	}
	if config.BorrowToken, err = httpToken(l.borrowTokenFile, "FOLDOUT_HTTP_BORROW_TOKEN"); err != nil {
		return nil, err
	}
	server, err := web.Listen(config)
	if errors.Is(err, web.ErrExposed) {
		return nil, usagef("%v: give --http-token-file or --http-read-token-file, or let everyone in with --http-no-auth", err)
	}
	return server, err
}

func httpToken(file, variable string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("HTTP token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" {
		return "", fmt.Errorf("HTTP token: %s is empty", file)
	}
	return token, nil
}
