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
	for i := range 2 * (maxRequests + 4) {
		conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		// Half of them stall at once, and half in a long body.
		_, err = fmt.Fprintf(conn, "POST %sevents HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99999\r\n\r\n%*s", fleetPath, i%2*10_000, "")
		must(t, err)
	}
	eventually(t, "long bodies are refused", func() bool {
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
