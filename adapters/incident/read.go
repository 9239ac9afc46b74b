package incident

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A File is an incident file that has been read into memory.
type File struct {
	Header
	journal *journal.Journal
}

// Open reads a file, and checks its checksum and its chain of records. Errors name the file.
func Open(ctx context.Context, path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	file, err := read(ctx, f, info.Size())
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s %w", path, err))
	}
	return file, nil
}

// Source returns the history, which lasts until Close.
func (f *File) Source() projections.Source {
	return projections.Source{Journal: f.journal, Now: f.Present}
}

// Close frees the file's memory.
func (f *File) Close() error { return f.journal.Close() }

// read returns errors that follow the file's name.
func read(ctx context.Context, r io.ReaderAt, size int64) (*File, error) {
	body, err := unseal(r, size)
	if err != nil {
		return nil, err
	}
	j, err := journal.OpenMemory()
	if err != nil {
		return nil, fmt.Errorf("cannot be opened: %w", err)
	}
	f := &File{journal: j}
	if err := f.load(ctx, body, expansionLimit(size)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot be read: %w", err), j.Close())
	}
	return f, nil
}

// unseal checks the version and the checksum, and returns what lies between them.
func unseal(r io.ReaderAt, size int64) (io.Reader, error) {
	start := make([]byte, len(magic)+12)
	n, _ := r.ReadAt(start, 0) // a short file fails the tests below
	rest, ours := strings.CutPrefix(string(start[:n]), magic)
	if !ours {
		return nil, errors.New("is neither an incident file nor a watch recording, or its first line is damaged")
	}
	number, _, _ := strings.Cut(rest, "\n")
	version, err := strconv.Atoi(number)
	if err == nil && version > format {
		return nil, fmt.Errorf("has format %d, and this release reads up to %d: upgrade foldout", version, format)
	}
	begin, end := int64(len(magic)+len(number)+1), size-sha256.Size
	if err != nil || end < begin {
		return nil, errDamaged
	}
	sum, stated := sha256.New(), make([]byte, sha256.Size)
	if _, err = io.Copy(sum, io.NewSectionReader(r, 0, end)); err == nil {
		_, err = r.ReadAt(stated, end)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	if !bytes.Equal(sum.Sum(nil), stated) {
		return nil, errDamaged
	}
	return io.NewSectionReader(r, begin, end-begin), nil
}

var errDamaged = errors.New("is damaged or cut short: its checksum does not match")

func (f *File) load(ctx context.Context, body io.Reader, limit int64) (err error) {
	// A checksum guards against accidents only, and the fold trusts what the engine wrote.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its history contradicts itself: %v", cause)
		}
	}()
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return err
	}
	in := &frameReader{bufio.NewReader(unpacked), limit, limit}
	s, err := f.loadStart(in)
	if err != nil {
		return err
	}
	for range f.Records {
		if err := cmp.Or(ctx.Err(), f.loadRecord(in, s)); err != nil {
			return err
		}
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("it goes on after its last record"))
	}
	return nil
}

func (f *File) loadStart(in *frameReader) (*state.State, error) {
	if err := in.decode(&f.Header); err != nil {
		return nil, err
	}
	frame, err := in.next()
	if err != nil {
		return nil, err
	}
	s, err := state.Restore(frame)
	if err != nil || s.Position().Record == 0 {
		return state.New(), err
	}
	return s, f.journal.StartFrom(s.Snapshot(), f.Previous)
}

func (f *File) loadRecord(in *frameReader, s *state.State) error {
	stored, err := in.next()
	if err != nil {
		return err
	}
	r, err := events.DecodeRecord(stored)
	if err != nil {
		return err
	}
	if !bytes.Equal(r.Previous, f.journal.LastHash()) {
		return fmt.Errorf("record %d does not follow the one before it", r.Number)
	}
	var run []events.Message
	for seq := r.After; seq < r.Through; seq++ {
		var m events.Message
		if err := in.decode(&m); err != nil {
			return err
		}
		if run = append(run, m); m.Seq != seq+1 {
			return fmt.Errorf("record %d has message %d in the place of %d", r.Number, m.Seq, seq+1)
		}
	}
	mentions, err := s.Fold(r, run)
	if err == nil {
		err = f.journal.Append(stored, r, run, mentions)
	}
	if err == nil && f.journal.SnapshotDue(s) {
		err = f.journal.SaveSnapshot(s.Snapshot())
	}
	return err
}

// A frameReader reads frames until they have used up a limit.
type frameReader struct {
	*bufio.Reader
	limit, left int64
}

func (f *frameReader) next() ([]byte, error) {
	size, err := binary.ReadUvarint(f)
	if err == nil && size >= uint64(f.left) {
		return nil, fmt.Errorf("it would expand to more than %d MiB, the limit for a file of its size", f.limit>>20)
	}
	var frame bytes.Buffer // it grows only as bytes arrive, whatever the length claims
	if err == nil {
		f.left -= int64(size) + 1
		_, err = io.CopyN(&frame, f, int64(size))
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it ends before its last record")
	}
	return frame.Bytes(), err
}

func (f *frameReader) decode(value any) error {
	frame, err := f.next()
	if err != nil {
		return err
	}
	return events.Unmarshal(frame, value)
}
