package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/foldout-dev/foldout/events"
)

// These tests join NATS servers as other teams set them up.

// limitedServer has one account, with the given limits on JetStream and on the server's streams.
func limitedServer(t *testing.T, account, streams string) (url string) {
	config := fmt.Sprintf(`jetstream {store_dir: '%s', limits {%s}}
		accounts {A {jetstream {max_file: 1GB, max_mem: 1GB, %s}, users: [{user: a, password: b}]}}`, t.TempDir(), streams, account)
	opts, err := server.ProcessConfigFile(secretFile(t, []byte(config)))
	orFatal(t, err)
	return "nats://a:b@" + runNATS(t, opts)
}

func TestLimitsOfAServerAreMetOrNamed(t *testing.T) {
	t.Parallel()
	works := func(url string, flags ...string) {
		serveWith(t, append(flags, "--nats", url)...)
		succeed(t, "", "freeze", "--nats", url)
		succeed(t, "", "thaw", "--nats", url)
		succeed(t, "", "trim", "--before", "now", "--nats", url) // which needs the bucket for snapshots
	}
	works(limitedServer(t, "", `duplicate_window: "30s"`))
	wantRefusal(t, "max_streams", "serve", "--data", t.TempDir(), "--nats", limitedServer(t, "max_streams: 3", ""))
	sized := limitedServer(t, "max_bytes_required: true", "")
	wantRefusal(t, "--max-bytes", "serve", "--data", t.TempDir(), "--nats", sized)
	works(sized, "--max-bytes", "10000000")
}

func TestHandshakeFirst(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, MinVersion: tls.VersionTLS13})
	orFatal(t, err)
	url := "tls://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), TLSConfig: config, TLSHandshakeFirst: true, TLSTimeout: waitLimit.Seconds()})
	serveWith(t, "--nats", url, "--tlsca", cert, "--tlsfirst")
	succeed(t, "", "status", "--nats", url, "--tlsca", cert, "--tlsfirst")
	wantRefusal(t, "--tlsfirst", "status", "--nats", url, "--tlsca", cert)
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	newKey := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		orFatal(t, err)
		public, err := pair.PublicKey()
		orFatal(t, err)
		return pair, public
	}
	operator, operatorID := newKey(nkeys.CreateOperator)
	resolver := &server.MemAccResolver{}
	newAccount := func(storage int64) (id, credsFile string) {
		account, id := newKey(nkeys.CreateAccount)
		claims := jwt.NewAccountClaims(id)
		claims.Limits.DiskStorage, claims.Limits.MemoryStorage = storage, storage
		token, err := claims.Encode(operator)
		orFatal(t, errors.Join(err, resolver.Store(id, token)))
		user, userID := newKey(nkeys.CreateUser)
		token, err = jwt.NewUserClaims(userID).Encode(account)
		orFatal(t, err)
		seed, err := user.Seed()
		orFatal(t, err)
		creds, err := jwt.FormatUserConfig(token, seed)
		orFatal(t, err)
		return id, secretFile(t, creds)
	}
	system, _ := newAccount(0)
	_, creds := newAccount(jwt.NoLimit)
	url := "nats://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), TrustedKeys: []string{operatorID}, AccountResolver: resolver, SystemAccount: system})
	serveWith(t, "--nats", url, "--creds", creds)
	succeed(t, "", "freeze", "--nats", url, "--creds", creds)
	wantRefusal(t, "Authorization Violation", "status", "--nats", url)
}

func TestOnAClusterAPublisherOutlastsAMissingLeaderAndDamageHalts(t *testing.T) {
	if testing.Short() {
		t.Skip("damage must be seen for half a minute")
	}
	g := startGuardedCluster(t)
	engine := g.connect("engine")
	// To a publisher, a stream that is yet to be made looks just like one that is electing its leader.
	stored := make(chan error, 1)
	go func() { _, err := engine.Publish(t.Context(), &events.Freeze{}); stored <- err }()
	daemon, _ := binary("foldout").serve(t, t.TempDir(), "--nats", g.url("engine"), "--replicas", "3")
	orFatal(t, <-stored)
	g.run("operator", "", "thaw")

	js, err := jetstream.New(engine.Conn())
	orFatal(t, err)
	history, err := js.Stream(t.Context(), "FOLDOUT_default_EVENTS")
	orFatal(t, err)
	orFatal(t, history.Purge(t.Context()))
	if !eventually(daemon.hasEnded) || !strings.Contains(daemon.output(t), "purged or deleted") {
		t.Error("the daemon did not halt for the purge")
	}
}
