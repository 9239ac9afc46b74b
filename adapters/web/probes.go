package web

import (
	"context"
	"net/http"
	"time"
)

// probeTimeout is within the ten seconds that Prometheus allows a scrape.
const probeTimeout = 3 * time.Second

func serveAlive(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]bool{"alive": true})
}

// serveReady needs no token, so it names no fleet. One halted fleet does not
// make the server unready, since that would cut the others off.
func (site Site) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	var fleets struct {
		Ready      int `json:"ready"`
		CatchingUp int `json:"catchingUp"`
		Halted     int `json:"halted"`
	}
	for _, f := range site.Fleets {
		if site.Daemon == nil {
			fleets.Ready++
			continue
		}
		switch vitals := site.Daemon.Vitals(ctx, f.Name); {
		case vitals.Ready:
			fleets.Ready++
		case vitals.Halted:
			fleets.Halted++
		default:
			fleets.CatchingUp++
		}
	}
	status := http.StatusOK
	if fleets.Ready == 0 || fleets.CatchingUp > 0 {
		status = http.StatusServiceUnavailable
	}
	reply(w, status, fleets)
}
