package incident

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

// Write writes the part of a history that answers on a scope need.
func Write(ctx context.Context, w io.Writer, src projections.Source, scope Scope) error {
	j := src.Journal
	extent, err := analysis.ExtentOf(ctx, j, scope.Deployment, scope.Since, scope.Until)
	if err != nil {
		return err
	}
	header, err := headerFor(src, scope, extent)
	if err != nil {
		return err
	}
	base, err := j.StateAfter(extent.From - 1)
	if err != nil {
		return err
	}
	return seal(w, func(out *frameWriter) {
		out.write(events.Msgpack.Marshal(header))
		out.write(base.Snapshot().Encode())
		for entry, err := range j.Entries(extent.From, extent.To) {
			if out.writeEntry(entry, cmp.Or(err, ctx.Err())); out.err != nil {
				return
			}
		}
	})
}

func headerFor(src projections.Source, scope Scope, extent *analysis.Extent) (*Header, error) {
	first, err := src.Journal.Record(extent.From)
	if err != nil {
		return nil, err
	}
	_, n := src.Journal.Bounds()
	newest, err := src.Journal.Record(n)
	if err != nil {
		return nil, err
	}
	present := max(src.Now, newest.Wall)
	scope.Deployment = extent.Deployment
	return &Header{scope, min(cmp.Or(scope.Until, present), present), extent.To - extent.From + 1, first.Previous, extent.Others}, nil
}

// seal writes a whole file around the frames that fill writes.
func seal(w io.Writer, fill func(*frameWriter)) error {
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", magic, format); err != nil {
		return err
	}
	packed := gzip.NewWriter(summed)
	out := &frameWriter{w: packed}
	fill(out)
	if err := cmp.Or(out.err, packed.Close()); err != nil {
		return err
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

// A frameWriter keeps the first error.
type frameWriter struct {
	w   io.Writer
	err error
}

// write takes a frame with the error from making it.
func (f *frameWriter) write(frame []byte, err error) {
	if f.err = cmp.Or(f.err, err); f.err == nil {
		_, f.err = f.w.Write(binary.AppendUvarint(nil, uint64(len(frame))))
	}
	if f.err == nil {
		_, f.err = f.w.Write(frame)
	}
}

func (f *frameWriter) writeEntry(entry journal.Entry, err error) {
	f.write(entry.Stored, err)
	for i := range entry.Run {
		f.write(events.Msgpack.Marshal(&entry.Run[i]))
	}
}
