package live

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"
)

// A line is one entry of a recording.
type line struct {
	Time   time.Time       `json:"time"`
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// The marks around a listing are those that Kubernetes itself uses in a watch.
const (
	gapMark    = `{"kind":"Status","status":"Failure","reason":"Expired","code":410}`
	listedMark = `{"metadata":{"annotations":{"k8s.io/initial-events-end":"true"}}}`
)

// Record writes the cluster's changes as a recording until ctx ends, and then
// returns nil. Each write to out holds whole lines.
func (w *Watch) Record(ctx context.Context, out io.Writer) error {
	return w.run(ctx, func(_ context.Context, b batch) error {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		for _, l := range b.lines(time.Now().UTC()) {
			if err := encoder.Encode(l); err != nil {
				return err
			}
		}
		_, err := text.WriteTo(out)
		return err
	})
}

func (b batch) lines(now time.Time) (lines []line) {
	if b.gap {
		lines = append(lines, line{now, "ERROR", json.RawMessage(gapMark)})
	}
	for _, c := range b.changes {
		lines = append(lines, line{c.at.UTC(), string(c.what), c.data})
	}
	if len(b.listed) > 0 {
		lines = append(lines, line{now, "BOOKMARK", json.RawMessage(listedMark)})
	}
	return lines
}
