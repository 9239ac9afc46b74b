package client

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
)

// connectError says which server could not be reached, without its credentials.
func connectError(urls string, err error) error {
	if _, ok := errors.AsType[*url.Error](err); ok {
		// The parser's own error would repeat the password.
		return errors.New("the NATS URL is malformed: it should look like " + nats.DefaultURL)
	}
	servers := strings.Split(cmp.Or(urls, nats.DefaultURL), ",")
	for i, server := range servers {
		if at := strings.LastIndex(server, "@"); at >= 0 {
			servers[i] = server[at+1:]
		}
	}
	where := strings.Join(servers, ",")
	if errors.Is(err, nats.ErrNoServers) {
		return fmt.Errorf("cannot reach NATS at %s: %w; is foldout serve running?", where, err)
	}
	if timeout, ok := errors.AsType[*net.OpError](err); ok && timeout.Op == "read" && timeout.Timeout() {
		return fmt.Errorf("NATS at %s did not greet: %w; a server with handshake_first needs --tlsfirst", where, err)
	}
	return fmt.Errorf("cannot connect to NATS at %s: %w", where, err)
}
