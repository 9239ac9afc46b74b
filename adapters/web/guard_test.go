package web

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTokensAllowWhatTheyShould(t *testing.T) {
	full, _ := serveDaemon(t, Config{Token: fullToken, ReadToken: readToken})
	reader := full.bearing(readToken)
	for _, path := range []string{"/v1/fleets", "/metrics", fleetPath + "status", fleetPath + "log", fleetPath + "timeline"} {
		full.expect(path, "", http.StatusOK)
		reader.expect(path, "", http.StatusOK)
		full.bearing("").expect(path, "", http.StatusUnauthorized)
		full.bearing(fullToken+"x").expect(path, "", http.StatusUnauthorized)
	}
	for _, path := range []string{"/", "/healthz", "/readyz"} {
		full.bearing("").expect(path, "", http.StatusOK)
	}
	full.bearing("").expect(fleetPath+"events", webSpec, http.StatusUnauthorized)
	reader.expect(fleetPath+"events", webSpec, http.StatusForbidden, "may only read")
	full.expect(fleetPath+"status", "", http.StatusOK, `"events":0`)
	full.publish(webSpec)
}

func TestAReadTokenAloneLetsNobodyWrite(t *testing.T) {
	c, _ := serveDaemon(t, Config{ReadToken: readToken})
	c.expect(fleetPath+"events", webSpec, http.StatusUnauthorized)
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	c, _ := serveDaemon(t, Config{Hosts: []string{"Foldout.test"}})
	for _, host := range []string{"localhost:8080", "[::1]:8080", "foldout.test.", "FOLDOUT.test:443"} {
		c.with("Host", host).expect(fleetPath+"status", "", http.StatusOK)
	}
	for _, host := range []string{"other.test", "localhost.other.test", "127.0.0.1.other.test:80"} {
		c.with("Host", host).expect(fleetPath+"status", "", http.StatusForbidden, "--http-host")
	}
	c.with("Origin", "http://other.test").expect(fleetPath+"events", webSpec, http.StatusForbidden, "another site")
	c.with("Sec-Fetch-Site", "same-site").expect(fleetPath+"events", webSpec, http.StatusForbidden, "another site")
	c.with("Content-Type", "text/plain").expect(fleetPath+"events", webSpec, http.StatusUnsupportedMediaType)
	c.expect(fleetPath+"status", "", http.StatusOK, `"events":0`)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	if _, err := Listen(Config{Address: "0.0.0.0:0"}); !errors.Is(err, ErrExposed) {
		t.Errorf("all interfaces with no token: %v", err)
	}
	for _, config := range []Config{{NoAuth: true}, {Token: fullToken}, {ReadToken: readToken}} {
		if _, err := newGuard(config, "", false); err != nil {
			t.Errorf("%+v beyond loopback: %v", config, err)
		}
	}
	for want, config := range map[string]Config{
		"not an address":   {Address: "8080"},
		"at least 16":      {Address: ":0", Token: "hunter2"},
		"must differ":      {Address: ":0", Token: fullToken, ReadToken: fullToken},
		"HTTP certificate": {Address: ":0", CertFile: filepath.Join(t.TempDir(), "absent.pem")},
	} {
		if _, err := Listen(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	server, err := Listen(Config{Address: ":0"})
	must(t, err)
	if must(t, server.Close()); !strings.HasPrefix(server.URL(), "http://127.0.0.1:") {
		t.Errorf("with no host it listens on %s", server.URL())
	}
}

func TestTLSAndProbesWhileStarting(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := filepath.Join(t.TempDir(), "tls.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(file, both, 0o600))

	_, c := listenFor(t, Config{CertFile: file, KeyFile: file})
	if c.client = donor.Client(); !strings.HasPrefix(c.url, "https://") {
		t.Fatalf("it listens on %s", c.url)
	}
	c.expect("/healthz", "", http.StatusOK)
	c.expect("/readyz", "", http.StatusServiceUnavailable, "starting")
}
