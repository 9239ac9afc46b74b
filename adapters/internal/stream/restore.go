package stream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

const restoreChunkBytes = 128 << 10

// Restore makes the fleet's streams from a backup, with that many replicas. It
// replaces nothing: none of them may exist.
func (f *Fleet) Restore(ctx context.Context, dir string, replicas int) error {
	m, err := f.readManifest(dir)
	if err != nil {
		return err
	}
	for _, name := range f.backedUp() {
		_, err := f.js.Stream(ctx, name)
		if err == nil {
			return fmt.Errorf("stream %s exists, and a restore replaces nothing: restore to an empty server or data folder, or delete the fleet's streams first", name)
		}
		if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("looking up stream %s: %w", name, err)
		}
	}
	for i, a := range m.Streams {
		a.Config["num_replicas"] = strconv.AppendInt(nil, int64(max(replicas, 1)), 10)
		if err := f.copyIn(ctx, &a, dir); err != nil {
			// Half a fleet would pass for a damaged one.
			for _, done := range m.Streams[:i] {
				err = errors.Join(err, f.js.DeleteStream(context.WithoutCancel(ctx), done.Name))
			}
			return fmt.Errorf("restoring stream %s: %w", a.Name, err)
		}
	}
	return nil
}

// readManifest returns a backup's description, once all its files are found whole.
func (f *Fleet) readManifest(dir string) (m manifest, _ error) {
	path := filepath.Join(dir, manifestFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return m, fmt.Errorf("%s is not a finished backup: %w", dir, err)
	}
	switch err := json.Unmarshal(text, &m); {
	case m.V > backupFormat:
		return m, fmt.Errorf("backup %s has format %d, and this release reads up to %d: %w", dir, m.V, backupFormat, ErrNewerFormat)
	case err != nil:
		return m, fmt.Errorf("%s: %w", path, err)
	case m.Fleet != f.name:
		return m, fmt.Errorf("%s is a backup of fleet %q, not %q: name it with --fleet", dir, m.Fleet, f.name)
	case len(m.Streams) < len(f.backedUp())-1:
		return m, fmt.Errorf("%s lacks some of the fleet's streams", path)
	}
	for _, a := range m.Streams {
		if !slices.Contains(f.backedUp(), a.Name) || a.Config == nil {
			return m, fmt.Errorf("%s does not describe stream %q as one of the fleet's", path, a.Name)
		}
		if err := a.check(dir); err != nil {
			return m, err
		}
	}
	return m, nil
}

func (a *archive) check(dir string) error {
	file, err := os.Open(a.path(dir))
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if !bytes.Equal(hash.Sum(nil), a.SHA256) {
		return fmt.Errorf("%s is damaged: its checksum is not the one in %s", a.path(dir), manifestFile)
	}
	return nil
}

func (f *Fleet) copyIn(ctx context.Context, a *archive, dir string) error {
	file, err := os.Open(a.path(dir))
	if err != nil {
		return err
	}
	defer file.Close()
	request, err := json.Marshal(struct {
		Config map[string]json.RawMessage `json:"config"`
		State  json.RawMessage            `json:"state"`
	}{a.Config, a.State})
	if err != nil {
		return err
	}
	var reply struct {
		Subject string `json:"deliver_subject"`
	}
	if err := f.call(ctx, jetstream.DefaultAPIPrefix+"STREAM.RESTORE."+a.Name, request, &reply); err != nil {
		return err
	}
	for chunk := make([]byte, restoreChunkBytes); ; {
		n, err := file.Read(chunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		// An empty chunk ends the stream, and is answered with the outcome.
		if err := f.call(ctx, reply.Subject, chunk[:n], nil); err != nil || n == 0 {
			return err
		}
	}
}
