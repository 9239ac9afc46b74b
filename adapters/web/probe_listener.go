package web

import (
	"cmp"
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Probes is a listener for a kubelet and for Prometheus. It can change nothing, so
// it may face a whole cluster while the API stays on loopback.
type Probes struct {
	mux  *http.ServeMux
	http *http.Server
}

// ListenForProbes answers /healthz at once. Without a host, the address is on loopback.
func ListenForProbes(address string) (*Probes, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address such as 0.0.0.0:8081", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("probes: %w", err)
	}
	mux := startingRoutes()
	p := &Probes{mux, &http.Server{Handler: mux, ReadTimeout: headerTimeout, WriteTimeout: bodyTimeout, MaxHeaderBytes: maxHeaderBytes}}
	go func() { _ = p.http.Serve(listener) }() // it ends with Close
	return p, nil
}

func (p *Probes) mount(ready, metrics http.HandlerFunc) {
	p.mux.HandleFunc("GET /readyz", ready)
	p.mux.HandleFunc("GET /metrics", metrics)
}

// ServeDriver has /readyz and the metric foldout_driver_ready follow a driver's trouble, whose cause stays in its log.
func (p *Probes) ServeDriver(fleet string, trouble func() error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "foldout_driver_ready", Help: "1 if the driver reaches its cluster and its engine, and finds its policy.", ConstLabels: prometheus.Labels{"fleet": fleet},
	}, func() float64 {
		if trouble() != nil {
			return 0
		}
		return 1
	}))
	p.mount(func(w http.ResponseWriter, r *http.Request) {
		if trouble() != nil {
			refuse(w, http.StatusServiceUnavailable, "nothing is being driven; the driver's log says why")
			return
		}
		serveAlive(w, r)
	}, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP)
}

// Close stops the listener.
func (p *Probes) Close() { _ = p.http.Close() }
