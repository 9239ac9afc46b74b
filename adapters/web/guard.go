package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/events"
)

// ErrExposed means a server would be open to the network with no token.
var ErrExposed = errors.New("listening beyond loopback needs a token")

const minTokenLength = 16

// A guard decides which requests reach a handler.
type guard struct {
	token, readToken, borrowToken string
	hosts                         map[string]bool
	crossOrigin                   http.CrossOriginProtection
	// Each sort of request has places of its own, so that none can keep another out.
	readers, scrapers, writers, uploads, borrowers *semaphore.Weighted
}

func newGuard(config Config, host string, loopback bool) (*guard, error) {
	g := &guard{
		token: config.Token, readToken: config.ReadToken, borrowToken: config.BorrowToken, hosts: map[string]bool{},
		readers: semaphore.NewWeighted(maxRequests), scrapers: semaphore.NewWeighted(maxRequests),
		writers: semaphore.NewWeighted(maxRequests), uploads: semaphore.NewWeighted(maxRequests), borrowers: semaphore.NewWeighted(maxBorrowers),
	}
	for _, token := range []string{g.token, g.readToken, g.borrowToken} {
		if token != "" && (len(token) < minTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
			return nil, fmt.Errorf("an HTTP token needs at least %d ASCII characters and no spaces; `openssl rand -hex 16` makes one", minTokenLength)
		}
	}
	switch {
	case g.token != "" && g.token == g.readToken:
		return nil, errors.New("the read-only HTTP token must differ from the full one")
	case g.borrowToken != "" && (g.borrowToken == g.token || g.borrowToken == g.readToken):
		return nil, errors.New("the HTTP token for borrowing must differ from the others")
	case !loopback && !g.restricted() && !config.NoAuth:
		return nil, fmt.Errorf("%s: %w", config.Address, ErrExposed)
	}
	for _, name := range append([]string{"localhost", host}, config.Hosts...) {
		if name != "" {
			g.hosts[hostName(name)] = true
		}
	}
	return g, nil
}

func (g *guard) restricted() bool { return g.token+g.readToken+g.borrowToken != "" }

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// isOwnHost guards against DNS rebinding, which needs a name: a page that was loaded
// from an IP address can only have come from that address.
func (g *guard) isOwnHost(hostPort string) bool {
	name := hostName(hostPort)
	_, err := netip.ParseAddr(name)
	return err == nil || g.hosts[name]
}

// admit applies what holds for every request.
func (g *guard) admit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		switch {
		case !g.isOwnHost(r.Host):
			refuseAnyone(w, r, http.StatusForbidden, "this server does not go by the name %q; if it should, start it with --http-host", hostName(r.Host))
		case g.crossOrigin.Check(r) != nil:
			refuseAnyone(w, r, http.StatusForbidden, "a page of another site may not write here")
		default:
			ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
			defer cancel()
			r.Body = http.MaxBytesReader(w, r.Body, events.MaxMessageBytes)
			next(w, r.WithContext(ctx))
		}
	}
}

// refuseAnyone speaks FleetLock to its clients, which drop an error in any other form.
func refuseAnyone(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	if !slices.Contains(fleetLockPaths, r.URL.Path) {
		refuse(w, status, format, args...)
		return
	}
	text := fmt.Sprintf(format, args...)
	reply(w, status, map[string]string{"kind": "refused_by_server", "value": text, "error": text})
}

func (g *guard) reading(next http.HandlerFunc) http.HandlerFunc {
	return g.allow(g.readToken, within(g.readers, next))
}

func (g *guard) scraping(next http.HandlerFunc) http.HandlerFunc {
	return g.allow(g.readToken, within(g.scrapers, next))
}

// writing gives a short body its place only once it has come, so that clients which
// stall cannot keep a freeze out.
func (g *guard) writing(next http.HandlerFunc) http.HandlerFunc {
	return g.allow("", func(w http.ResponseWriter, r *http.Request) {
		const short = 8 << 10
		head, err := io.ReadAll(io.LimitReader(r.Body, short))
		if err != nil {
			refuse(w, http.StatusBadRequest, "the body did not come whole: %v", err)
			return
		}
		if r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(head), r.Body)); len(head) < short {
			within(g.writers, next)(w, r)
		} else {
			within(g.uploads, next)(w, r)
		}
	})
}

func (g *guard) borrowing(next http.HandlerFunc) http.HandlerFunc {
	return g.allow(g.borrowToken, within(g.borrowers, next))
}

func within(places *semaphore.Weighted, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !places.TryAcquire(1) {
			refuseForNow(w, "too many requests are under way already")
			return
		}
		defer places.Release(1)
		next(w, r)
	}
}

func refuseForNow(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusTooManyRequests, "%s", why)
}

// allow lets in the full token, and one lesser one.
func (g *guard) allow(lesser string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch allowed := !g.restricted() || hasToken(r, g.token) || hasToken(r, lesser); {
		case !allowed && hasToken(r, g.readToken):
			refuse(w, http.StatusForbidden, "this token may only read")
		case !allowed && hasToken(r, g.borrowToken):
			refuse(w, http.StatusForbidden, "this token may only borrow and return")
		case !allowed:
			w.Header().Set("WWW-Authenticate", `Bearer realm="foldout"`)
			refuse(w, http.StatusUnauthorized, "this needs a valid token, sent as the header Authorization: Bearer TOKEN")
		default:
			next(w, r)
		}
	}
}

// hasToken compares hashes, so that the time taken tells nothing of the token, not even its length.
func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
