package stream

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// The embedded server's limits. Its defaults follow the machine's free memory and disk.
const (
	serverMemory = 256 << 20
	serverDisk   = 1 << 40
)

// A ServerConfig says where an embedded server keeps its streams and listens.
type ServerConfig struct {
	Dir string
	// Listen is a host and a port, where 0 picks a free one. If it is empty no
	// socket is opened, and only Connect reaches the server.
	Listen string
	Access Access
	// Log gets the server's warnings and errors. It may be nil.
	Log *slog.Logger
}

// Access says who may use an embedded server. Beyond loopback it needs a token,
// a user and password, or Open.
type Access struct {
	Token, User, Password string
	// Open lets anyone who can reach the server do anything.
	Open bool
}

func (a Access) check() error {
	switch {
	case a.Token != "" && a.User != "":
		return errors.New("the embedded NATS server takes a token or a user, not both")
	case a.User != "" && a.Password == "":
		return errors.New("the embedded NATS server's user needs a password: set NATS_PASSWORD")
	}
	return nil
}

// A Server is a NATS server in this process. It syncs each message to disk
// before it acknowledges it.
type Server struct {
	nats   *server.Server
	access Access
}

// StartServer returns once the server is ready. The caller must keep other
// processes out of the folder.
func StartServer(config ServerConfig) (*Server, error) {
	opts, err := config.options()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	ns, err := server.NewServer(opts)
	if err != nil {
		return nil, err
	}
	log := serverLog{cmp.Or(config.Log, slog.New(slog.DiscardHandler)), make(chan error, 1)}
	ns.SetLogger(log, false, false)
	ns.Start()
	select {
	case err = <-log.fatal:
	default:
		if !ns.ReadyForConnections(time.Minute) {
			err = errors.New("it did not become ready within a minute")
		}
	}
	s := &Server{ns, config.Access}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting the embedded NATS server: %w", err)
	}
	return s, nil
}

func (c ServerConfig) options() (*server.Options, error) {
	opts := &server.Options{
		ServerName:         "foldout",
		DontListen:         c.Listen == "",
		NoSigs:             true,
		MaxPayload:         maxPayload,
		JetStream:          true,
		JetStreamMaxMemory: serverMemory,
		JetStreamMaxStore:  serverDisk,
		StoreDir:           c.Dir,
		SyncAlways:         true,
	}
	if opts.DontListen {
		return opts, nil
	}
	if err := c.Access.check(); err != nil {
		return nil, err
	}
	if opts.Authorization = c.Access.Token; c.Access.User != "" {
		opts.Username, opts.Password = c.Access.User, c.Access.Password
	}
	host, portText, splitErr := net.SplitHostPort(c.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil {
		return nil, fmt.Errorf("cannot listen on %q: give a host and a port, such as 127.0.0.1:4222", c.Listen)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	addr, err := netip.ParseAddr(host)
	if local := err == nil && addr.IsLoopback(); !local && c.Access.Token == "" && c.Access.User == "" && !c.Access.Open {
		return nil, fmt.Errorf("cannot listen on %q: beyond loopback the embedded NATS server needs authentication; set NATS_TOKEN, or NATS_USER and NATS_PASSWORD, or let everyone in with --listen-no-auth", c.Listen)
	}
	opts.Host, opts.Port = host, cmp.Or(int(port), server.RANDOM_PORT)
	return opts, nil
}

// Stored reports whether an embedded server has kept a fleet's streams in dir.
func Stored(dir, fleet string) bool {
	_, err := os.Stat(filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", streamName(fleet, "DECISIONS")))
	return err == nil
}

// URL returns the address of a server that listens.
// One that listens on every address is given by loopback.
func (s *Server) URL() string {
	if addr, ok := s.nats.Addr().(*net.TCPAddr); ok && addr.IP.IsUnspecified() {
		return "nats://127.0.0.1:" + strconv.Itoa(addr.Port)
	}
	return s.nats.ClientURL()
}

// Connect returns a connection that bypasses the network.
func (s *Server) Connect(opts ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append([]nats.Option{nats.InProcessServer(s.nats), nats.Token(s.access.Token), nats.UserInfo(s.access.User, s.access.Password)}, opts...)...)
}

// Close stops the server and waits until its files are closed.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// serverLog passes on what an operator must see, and keeps the first fatal error.
type serverLog struct {
	log   *slog.Logger
	fatal chan error
}

func (serverLog) Tracef(string, ...any)  {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Noticef(string, ...any) {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn("NATS server", "says", fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error("NATS server", "says", fmt.Sprintf(format, args...))
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
