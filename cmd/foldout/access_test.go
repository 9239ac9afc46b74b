package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/foldout-dev/foldout/adapters/daemon"
)

func secretFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "secret")
	orFatal(t, os.WriteFile(path, data, 0o600))
	return path
}

func wantRefusal(t *testing.T, text string, args ...string) {
	t.Helper()
	if _, stderr, code := program(t, "", args...); code != exitFailure || !strings.Contains(stderr, text) {
		t.Errorf("foldout %v exited with %d, and should have said %q:\n%s", args, code, text, stderr)
	}
}

func TestNkey(t *testing.T) {
	newKey := func() (public, seedFile string) {
		pair, err := nkeys.CreateUser()
		orFatal(t, err)
		public, err = pair.PublicKey()
		orFatal(t, err)
		seed, err := pair.Seed()
		orFatal(t, err)
		return public, secretFile(t, seed)
	}
	public, known := newKey()
	_, unknown := newKey()
	url := "nats://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), Nkeys: []*server.NkeyUser{{Nkey: public}}})
	serveWith(t, "--nats", url, "--nkey", known)
	wantRefusal(t, "Authorization Violation", "status", "--nats", url, "--nkey", unknown)
	t.Setenv("NATS_NKEY", known)
	succeed(t, "", "status", "--nats", url)
}

// selfSigned returns the files of a certificate that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	orFatal(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	orFatal(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	orFatal(t, err)
	return secretFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), secretFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestMutualTLS(t *testing.T) {
	cert, key := selfSigned(t)
	stranger, _ := selfSigned(t)
	config, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true, MinVersion: tls.VersionTLS13})
	orFatal(t, err)
	url := "tls://" + runNATS(t, &server.Options{JetStream: true, StoreDir: t.TempDir(), TLSConfig: config, TLSVerify: true, TLSTimeout: waitLimit.Seconds()})
	serveWith(t, "--nats", url, "--tlsca", cert, "--tlscert", cert, "--tlskey", key)
	succeed(t, "", "status", "--nats", url, "--tlsca", cert, "--tlscert", cert, "--tlskey", key)
	wantRefusal(t, "cannot connect", "status", "--nats", url, "--tlsca", cert)
	wantRefusal(t, "certificate", "status", "--nats", url, "--tlsca", stranger, "--tlscert", cert, "--tlskey", key)
}

func TestEmbeddedServerAsksForCredentials(t *testing.T) {
	wantRefusal(t, "--listen-no-auth", "serve", "--data", t.TempDir(), "--listen", "0.0.0.0:0")
	for _, variables := range []map[string]string{{"NATS_TOKEN": "right"}, {"NATS_USER": "me", "NATS_PASSWORD": "right"}} {
		t.Run("", func(t *testing.T) {
			for name, value := range variables {
				t.Setenv(name, value)
			}
			data := serveWith(t, "--listen", "127.0.0.1:0")
			succeed(t, "", "status", "--data", data)
			for name := range variables {
				t.Setenv(name, "wrong")
			}
			wantRefusal(t, "Authorization Violation", "status", "--data", data)
		})
	}
}

// wantDiscreet checks that all under dir is private to its owner, and holds no password.
func wantDiscreet(t *testing.T, dir string) {
	t.Helper()
	orFatal(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("secret-")) {
			t.Errorf("%s holds a password", path)
		}
		return nil
	}))
}

func TestCredentialsAndDataStayPrivate(t *testing.T) {
	g := guarded{t, runNATS(t, exampleConfig(t, "server.conf"))}
	for _, flags := range [][]string{{"--nats", g.url("engine")}, {"--listen", "127.0.0.1:0"}} {
		t.Setenv("NATS_USER", "engine")
		t.Setenv("NATS_PASSWORD", "secret-engine")
		data, backup := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "backup")
		ctx, stop := context.WithCancel(t.Context())
		logged := make(chan string, 1)
		go func() {
			output, _ := inProcess(ctx, append([]string{"serve", "--data", data}, flags...)...)
			logged <- output
		}()
		if !eventually(func() bool { _, running := daemon.Running(data); return running }) {
			t.Fatal("the daemon did not start")
		}
		succeed(t, "", "freeze", "--data", data)
		succeed(t, "", "backup", backup, "--data", data)
		if url, _ := daemon.Running(data); strings.Contains(url, "secret-") {
			t.Errorf("the data folder points to %s", url)
		}
		stop()
		if output := <-logged; strings.Contains(output, "secret-") {
			t.Errorf("the log holds a password:\n%s", output)
		}
		wantDiscreet(t, data)
		wantDiscreet(t, backup)
	}
	for _, url := range []string{"nats://engine:secret-wrong@" + g.address, "secret-token@" + g.address, "nats://engine:secret-%zz@" + g.address} {
		for _, verb := range [][]string{{"status"}, {"serve", "--data", t.TempDir()}} {
			if output, code := inProcess(t.Context(), append(verb, "--nats", url)...); code == 0 || strings.Contains(output, "secret-") {
				t.Errorf("%s exited with %d:\n%s", verb[0], code, output)
			}
		}
	}
}
