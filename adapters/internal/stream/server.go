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
	"sync"
	"sync/atomic"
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
	options *server.Options
	access  Access
	log     *slog.Logger
	url     string
	running atomic.Pointer[instance]
	fault   atomic.Pointer[error]
	// closing is closed by Close, which then waits for mended.
	closing, mended chan struct{}
	closeOnce       sync.Once
}

// An instance is the server between two restarts.
type instance struct {
	*server.Server
	serverLog
}

func (i *instance) stop() {
	i.Shutdown()
	i.WaitForShutdown()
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
	s := &Server{
		options: opts, access: config.Access, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		closing: make(chan struct{}), mended: make(chan struct{}),
	}
	if err := s.boot(); err != nil {
		return nil, fmt.Errorf("starting the embedded NATS server: %w", err)
	}
	if addr, listens := s.running.Load().Addr().(*net.TCPAddr); listens {
		if opts.Port, s.url = addr.Port, s.running.Load().ClientURL(); addr.IP.IsUnspecified() {
			s.url = "nats://127.0.0.1:" + strconv.Itoa(addr.Port)
		}
	}
	go s.mend()
	return s, nil
}

func (s *Server) boot() error {
	ns, err := server.NewServer(s.options.Clone())
	if err != nil {
		return err
	}
	i := &instance{ns, serverLog{s.log, make(chan error, 1), make(chan error, 1)}}
	ns.SetLogger(i.serverLog, false, false)
	ns.Start()
	select {
	case err = <-i.fatal:
	default:
		if !ns.ReadyForConnections(time.Minute) {
			err = errors.New("it did not become ready within a minute")
		}
	}
	if err != nil {
		i.stop()
		return err
	}
	s.running.Store(i)
	return nil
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
func (s *Server) URL() string { return s.url }

// InProcessConn lets a connection find the server again after a restart.
func (s *Server) InProcessConn() (net.Conn, error) { return s.running.Load().InProcessConn() }

// Connect returns a connection that bypasses the network.
func (s *Server) Connect(opts ...nats.Option) (*nats.Conn, error) {
	return nats.Connect("", append([]nats.Option{nats.InProcessServer(s), nats.Token(s.access.Token), nats.UserInfo(s.access.User, s.access.Password)}, opts...)...)
}

// Close stops the server and waits until its files are closed.
func (s *Server) Close() {
	s.closeOnce.Do(func() { close(s.closing) })
	<-s.mended
	s.running.Load().stop()
}

// serverLog passes on what an operator must see, and keeps the first fatal error and the first failed write.
type serverLog struct {
	log           *slog.Logger
	fatal, broken chan error
}

func (serverLog) Tracef(string, ...any)  {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Noticef(string, ...any) {}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn("NATS server", "says", fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if gaveUp.MatchString(line) {
		offer(l.broken, fmt.Errorf("the embedded NATS server cannot write, and goes on once its disk has room: %s", line))
	}
	l.log.Error("NATS server", "says", line)
}

func (l serverLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	offer(l.fatal, fmt.Errorf(format, args...))
}

func offer(to chan<- error, err error) {
	select {
	case to <- err:
	default:
	}
}
