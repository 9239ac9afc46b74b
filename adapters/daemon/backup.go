package daemon

import (
	"context"
	"errors"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
)

// Backup copies a fleet's streams and snapshots into a folder that is new or
// empty. The fleet may be running.
func Backup(ctx context.Context, nc *nats.Conn, fleet, to string) error {
	streams, err := stream.Open(nc, fleet)
	if err != nil {
		return err
	}
	return streams.Backup(ctx, to)
}

// Restore makes a fleet's streams from a backup, with that many replicas. It
// replaces nothing: none of them may exist.
func Restore(ctx context.Context, nc *nats.Conn, fleet, from string, replicas int) error {
	streams, err := stream.Open(nc, fleet)
	if err != nil {
		return err
	}
	return streams.Restore(ctx, from, replicas)
}

// BackupData backs up the streams in a data folder that no daemon holds.
func BackupData(ctx context.Context, dataDir, fleet, to string) error {
	dir := folder(dataDir)
	lock, err := dir.holdStreams(ctx, fleet)
	if err != nil {
		return err
	}
	return errors.Join(dir.withStreams(fleet, func(s *stream.Fleet) error { return s.Backup(ctx, to) }), lock.Close())
}

// RestoreData puts a backup into a data folder that lacks the fleet's streams.
func RestoreData(ctx context.Context, dataDir, fleet, from string) error {
	dir := folder(dataDir)
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	lock, err := dir.holdFiles(ctx)
	if err != nil {
		return err
	}
	err = dir.withStreams(fleet, func(s *stream.Fleet) error { return s.Restore(ctx, from, 1) })
	if err == nil {
		err = removeIfPresent(dir.levelFile(fleet))
	}
	return errors.Join(err, lock.Close())
}
