package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/foldout-dev/foldout/adapters/internal/secreturl"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/projections/words"
)

const (
	postTimeout = 10 * time.Second
	firstRetry  = 250 * time.Millisecond
	lastRetry   = 10 * time.Second
	// longestRetryAfter bounds the pause that a webhook may ask for.
	longestRetryAfter = 5 * time.Minute
	// complainEvery repeats the warning of a long outage, so that it is in any recent piece of the log.
	complainEvery = 5 * time.Minute
	textLength    = 2000
)

// A Webhook is where notices go. Its URL is a secret.
type Webhook struct{ url string }

// NewWebhook checks a URL, and sends nothing.
func NewWebhook(url string) (*Webhook, error) {
	if _, err := secreturl.Parse(url); err != nil {
		return nil, fmt.Errorf("the address for notifications %w", err)
	}
	return &Webhook{url}, nil
}

// A body is a notice with what keeps a chat service from reading its text as markup.
type body struct {
	Notice
	Markdown    bool `json:"mrkdwn"`
	UnfurlLinks bool `json:"unfurl_links"`
}

// The first three are Slack's own escapes, without which a note could hold <!channel> or a disguised
// link. Services that copy its API also read @all and [text](link), which a space of no width breaks up.
var plain = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

func encode(n Notice) ([]byte, error) {
	if n.Fleet != "default" {
		n.Text = "Fleet " + n.Fleet + ": " + n.Text
	}
	n.Text = plain.Replace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, words.Excerpt(n.Text, textLength)))
	return json.Marshal(body{Notice: n})
}

// deliver tries until the webhook has taken the notice, or ctx ends. Not even a 404 is
// given up on: the URL can be mended, and a halt that nobody hears of cannot.
func (w *Webhook) deliver(ctx context.Context, n Notice, log *slog.Logger) error {
	data, err := encode(n)
	if err != nil {
		return err
	}
	var complained time.Time
	backoff := wait.Backoff{First: firstRetry, Longest: lastRetry}
	for {
		asked, err := w.post(ctx, n.ID, data)
		if err == nil {
			log.Info("notified", "kind", n.Kind, "id", n.ID)
			return nil
		}
		if ctx.Err() == nil && time.Since(complained) >= complainEvery {
			complained = time.Now()
			log.Warn("the webhook has not taken a notification; trying until it does", "kind", n.Kind, "id", n.ID, "cause", err)
		}
		if !wait.For(ctx, max(backoff.Next(), asked)) {
			return ctx.Err()
		}
	}
}

// post returns, with an error, the pause that the webhook asks for, if any.
func (w *Webhook) post(ctx context.Context, id string, data []byte) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(data))
	if err != nil {
		return 0, errors.New("its URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := secreturl.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	// The body is read only to keep the connection. It may repeat the URL.
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32) // 0 if it names a date
	return min(time.Duration(seconds)*time.Second, longestRetryAfter), fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}
