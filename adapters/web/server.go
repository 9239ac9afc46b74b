// Package web owns foldout's HTTP listener: the JSON API, the probes and
// metrics, who may use them, and the console, served or as one file.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/adapters/query"
)

// Limits on a request.
const (
	headerTimeout  = 5 * time.Second
	bodyTimeout    = 30 * time.Second
	answerTimeout  = 2 * time.Minute
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 2 * time.Second
	maxHeaderBytes = 32 << 10
	maxRequests    = 256  // of one sort, under way at once
	maxBorrowers   = 2048 // since a borrower's is held while it waits
)

var fleetLockPaths = []string{"/v1/pre-reboot", "/v1/steady-state"}

// A Config says where to listen, and who is let in.
type Config struct {
	// Address is a host and a port. Without a host it is loopback, and port 0 picks a free one.
	Address string
	// Token allows everything, ReadToken only reading, and BorrowToken only borrowing
	// and returning. With none, whoever can connect may do everything.
	Token, ReadToken, BorrowToken string
	// NoAuth allows listening beyond loopback without a token.
	NoAuth bool
	// Hosts are the names that requests may be addressed to, besides localhost,
	// IP addresses and the host of Address.
	Hosts []string
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	Log               *slog.Logger
	// Probes is a second address, which answers only /healthz, /readyz and /metrics, and asks for no token.
	Probes string
}

// A Site is what a server serves.
type Site struct {
	// Fleets has at least one. The page opens on the first.
	Fleets []Fleet
	// Daemon runs the fleets. Without one there are no metrics on them.
	Daemon *daemon.Daemon
	// FleetLock answers that protocol's two paths, and asks for no token.
	FleetLock http.Handler
}

// A Fleet is the way to one fleet.
type Fleet struct {
	Name string
	Ask  query.Answerer
	// Client publishes. Without one the fleet can only be read.
	Client *client.Client
}

// A Server is a running listener.
type Server struct {
	url     string
	guard   *guard
	metrics *metrics
	routes  atomic.Pointer[http.ServeMux]
	http    *http.Server
	done    chan error
	// probes is nil without such an address.
	probes *Probes
}

// Listen starts a server that answers /healthz at once, and all else once Mount
// is called. An engine with a long history to catch up on is thus seen to be alive.
func Listen(config Config) (*Server, error) {
	host, port, err := net.SplitHostPort(config.Address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address such as 127.0.0.1:8080", config.Address)
	}
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("HTTP address %s: %w", config.Address, err)
	}
	guard, err := newGuard(config, host, address.IP.IsLoopback())
	if err != nil {
		return nil, err
	}
	listener, url, err := listen(config, address)
	if err != nil {
		return nil, err
	}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{url: url, guard: guard, metrics: newMetrics(), done: make(chan error, 1)}
	s.routes.Store(startingRoutes())
	s.http = &http.Server{
		Handler:           guard.admit(func(w http.ResponseWriter, r *http.Request) { s.routes.Load().ServeHTTP(w, r) }),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		WriteTimeout:      answerTimeout + headerTimeout, // time enough to say that time is up
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	if config.Probes != "" {
		if s.probes, err = ListenForProbes(config.Probes); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	go func() { s.done <- s.http.Serve(listener) }()
	return s, nil
}

func listen(config Config, address *net.TCPAddr) (_ net.Listener, url string, err error) {
	var secure *tls.Config
	if config.CertFile != "" || config.KeyFile != "" {
		cert, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, "", fmt.Errorf("HTTP certificate %q with key %q: %w", config.CertFile, config.KeyFile, err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("HTTP: %w", err)
	}
	if secure == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.url }

// Restricted reports whether the server asks for a token.
func (s *Server) Restricted() bool { return s.guard.restricted() }

// Decided counts a record's latency. It is for daemon.Config.
func (s *Server) Decided(fleet string, latency time.Duration) {
	s.metrics.latency.WithLabelValues(fleet).Observe(latency.Seconds())
}

// Mount starts serving a site. It may be called once.
func (s *Server) Mount(site Site) {
	read, write, borrow := s.guard.reading, s.guard.writing, s.guard.borrowing
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /healthz", serveAlive)
	mux.HandleFunc("GET /readyz", site.serveReady)
	metrics := s.metrics.handler(site)
	mux.HandleFunc("GET /metrics", s.guard.scraping(metrics))
	if s.probes != nil {
		s.probes.mount(site.serveReady, within(s.guard.scrapers, metrics))
	}
	mux.HandleFunc("GET /v1/fleets", read(site.serveFleets(s.guard)))
	mux.HandleFunc("POST /v1/fleets/{fleet}/events", write(site.inFleet(servePublish)))
	mux.HandleFunc("POST /v1/fleets/{fleet}/requests", borrow(site.inFleet(serveRequest)))
	mux.HandleFunc("GET /v1/fleets/{fleet}/requests/{id}", borrow(site.inFleet(serveStanding)))
	mux.HandleFunc("POST /v1/fleets/{fleet}/requests/{id}/return", borrow(site.inFleet(serveReturn)))
	for verb, parse := range questions {
		mux.HandleFunc("GET /v1/fleets/{fleet}/"+verb, read(site.inFleet(answering(verb, parse))))
	}
	if site.FleetLock != nil {
		for _, path := range fleetLockPaths {
			mux.Handle(path, site.FleetLock)
		}
	}
	s.routes.Store(mux)
}

func startingRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveAlive)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuseAnyone(w, r, http.StatusServiceUnavailable, "foldout is starting")
	})
	return mux
}

// Close stops the server, after a moment for requests under way.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if s.probes != nil {
		defer s.probes.Close()
	}
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close() // the listener is closed already
	}
	if err := <-s.done; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
