package web

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestStalledClientsKeepOutNeitherProbesNorAFreeze(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	stall := func(sent int) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = fmt.Fprintf(conn, "POST %sevents HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99999\r\n\r\n%*s", fleetPath, sent, "")
		must(t, err)
	}
	// Half of them stall at once, and half in a long body.
	for i := range 2 * (maxRequests + 4) {
		stall(i % 2 * 10_000)
	}
	eventually(t, "long bodies are refused", func() bool {
		stall(10_000) // in case the last try held the place that one of them wanted
		status, _ := c.call(fleetPath+"events", fmt.Sprintf("%10000s", "[]"))
		return status == http.StatusTooManyRequests
	})
	c.expect("/metrics", "", http.StatusOK)
	c.expect("/readyz", "", http.StatusOK)
	c.expect(fleetPath+"status", "", http.StatusOK)
	c.publish(`{"kind": "Freeze"}`)
}

func TestSlipsAreRefusedInTheCallersOwnTerms(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	c.expect(fleetPath+"events", `{"kind": "Pool", "name": "p", "target": "c", "strategy": {"windows": [{"start": "01:00", "end": "02:00", "timeZone": "Europe/Berln"}]}}`,
		http.StatusBadRequest, "Europe/Berln")
	c.with("Host", "elsewhere.example").expect("/v1/pre-reboot", "{}", http.StatusForbidden, `"kind":`, `"value":"this server`)
	c.publish(`[{"kind": "Machine", "name": "m"}, {"kind": "Hold", "machine": "m"}]`)
}
