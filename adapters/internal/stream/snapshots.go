package stream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	snapshotFormat = 1
	// A snapshot is an object named for its part. A base's name ends in its
	// record's number, so that of two trims at once the further one counts.
	latestObject = "latest"
	basePrefix   = "base-"
	// transferTimeout bounds the transfer of one snapshot.
	transferTimeout = 2 * time.Minute
)

// ErrNewerFormat means a later release wrote something that this one cannot read.
var ErrNewerFormat = errors.New("upgrade foldout")

// A Mark is a place in a fleet's history, just after a record.
type Mark struct {
	V      int    `json:"v"`
	Record uint64 `json:"record"`
	// Hash is the SHA-256 of that record's stored bytes.
	Hash []byte `json:"hash"`
	// Through and Commands count the messages and commands up to there.
	Through  uint64 `json:"through"`
	Commands uint64 `json:"commands"`
	// FirstCommand is the first that a trim up to there keeps.
	FirstCommand uint64 `json:"firstCommand,omitempty"`
}

// A Snapshot is a fleet's encoded state at a mark. The object store checks its SHA-256.
type Snapshot struct {
	Mark
	State []byte
}

// SaveLatest replaces the snapshot that new engines start from.
func (f *Fleet) SaveLatest(ctx context.Context, m Mark, state io.Reader) error {
	return f.put(ctx, latestObject, m, state)
}

// Latest returns the snapshot that SaveLatest stored, or nil if there is none.
// It is ErrDamaged if the snapshot does not belong to the decision stream.
func (f *Fleet) Latest(ctx context.Context) (*Snapshot, error) {
	p, err := f.get(ctx, latestObject)
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, nil
	}
	return p, err
}

// Base returns the snapshot at a mark that FindBase gave.
func (f *Fleet) Base(ctx context.Context, m Mark) (p *Snapshot, err error) {
	// The replica that answers may have yet to hear of it.
	err = untilKnown(ctx, jetstream.ErrObjectNotFound, func() error {
		p, err = f.get(ctx, baseObject(m.Record))
		return err
	})
	return p, err
}

// KnownBase returns the last answer of FindBase.
func (f *Fleet) KnownBase() Mark { return *f.base.Load() }

// FindBase returns where the last trim cut the history, or the zero Mark.
func (f *Fleet) FindBase(ctx context.Context) (Mark, error) {
	marks, err := f.bases(ctx)
	if err != nil {
		return Mark{}, fmt.Errorf("looking in bucket %s: %w", f.Bucket(), err)
	}
	var base Mark
	for _, m := range marks {
		if m.Record > base.Record {
			base = m
		}
	}
	f.base.Store(&base)
	return base, nil
}

// Bucket returns the name of the object store that holds the fleet's snapshots.
func (f *Fleet) Bucket() string { return streamName(f.name, "SNAPSHOTS") }

func (f *Fleet) bucketStream() string { return "OBJ_" + f.Bucket() }

func baseObject(record uint64) string { return basePrefix + strconv.FormatUint(record, 10) }

// bases asks the bucket's leader. The object store's own listing may be served
// by a replica that is behind, and an old base would make a trim look like damage.
func (f *Fleet) bases(ctx context.Context) ([]Mark, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bucket, err := f.js.Stream(ctx, f.bucketStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	info, err := bucket.Info(ctx, jetstream.WithSubjectFilter("$O."+f.Bucket()+".M.>"))
	if err != nil {
		return nil, err
	}
	var marks []Mark
	for subject := range info.State.Subjects {
		object, err := f.describe(ctx, subject)
		if err != nil {
			return nil, err
		}
		if !object.Deleted && strings.HasPrefix(object.Name, basePrefix) {
			m, err := markOf(object)
			if err != nil {
				return nil, err
			}
			marks = append(marks, m)
		}
	}
	return marks, nil
}

// describe reads the description that the object store keeps under a subject.
func (f *Fleet) describe(ctx context.Context, subject string) (*jetstream.ObjectInfo, error) {
	var reply struct {
		Message struct {
			Data []byte `json:"data"`
		} `json:"message"`
	}
	request := fmt.Appendf(nil, `{"last_by_subj":%q}`, subject)
	if err := f.call(ctx, jetstream.DefaultAPIPrefix+"STREAM.MSG.GET."+f.bucketStream(), request, &reply); err != nil {
		return nil, err
	}
	object := new(jetstream.ObjectInfo)
	return object, json.Unmarshal(reply.Message.Data, object)
}

// markOf reads the mark from an object's description.
func markOf(object *jetstream.ObjectInfo) (m Mark, _ error) {
	err := json.Unmarshal([]byte(object.Description), &m)
	if m.V > snapshotFormat {
		return m, fmt.Errorf("stored snapshot %s has format %d, and this release reads up to %d: %w", object.Name, m.V, snapshotFormat, ErrNewerFormat)
	}
	if err != nil || m.V < 1 || m.Record == 0 {
		return m, fmt.Errorf("%w: object %s is not a snapshot", ErrDamaged, object.Name)
	}
	return m, nil
}

// put makes the bucket on first use, since a small fleet may never need it.
func (f *Fleet) put(ctx context.Context, name string, m Mark, state io.Reader) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	m.V = snapshotFormat
	description, err := json.Marshal(m)
	if err != nil {
		return err
	}
	store, err := f.js.ObjectStore(ctx, f.Bucket())
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		store, err = f.createBucket(ctx)
	}
	if err == nil {
		_, err = store.Put(ctx, jetstream.ObjectMeta{Name: name, Description: string(description)}, state)
	}
	if err != nil {
		return fmt.Errorf("storing snapshot %s in bucket %s: %w", name, f.Bucket(), classify(err))
	}
	return nil
}

func (f *Fleet) createBucket(ctx context.Context) (jetstream.ObjectStore, error) {
	decisions, err := f.Decisions.info(ctx)
	if err != nil {
		return nil, err
	}
	return f.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: f.Bucket(), Replicas: decisions.Config.Replicas, MaxBytes: decisions.Config.MaxBytes})
}

func (f *Fleet) get(ctx context.Context, name string) (*Snapshot, error) {
	p, err := f.download(ctx, name)
	if errors.Is(err, jetstream.ErrDigestMismatch) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err != nil {
		return nil, fmt.Errorf("reading snapshot %s from bucket %s: %w", name, f.Bucket(), err)
	}
	record, err := f.Decisions.Get(ctx, p.Record)
	if err != nil {
		return nil, err
	}
	if hash := sha256.Sum256(record.Data); !bytes.Equal(hash[:], p.Hash) {
		return nil, fmt.Errorf("%w: snapshot %s in bucket %s was not taken after record %d of stream %s", ErrDamaged, name, f.Bucket(), p.Record, f.Decisions.name)
	}
	return p, nil
}

func (f *Fleet) download(ctx context.Context, name string) (*Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	opening, opened := context.WithTimeout(ctx, requestTimeout)
	defer opened()
	store, err := f.js.ObjectStore(opening, f.Bucket())
	if err != nil {
		return nil, err
	}
	object, err := store.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	info, err := object.Info()
	if err != nil {
		return nil, err
	}
	m, err := markOf(info)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	_, err = data.ReadFrom(object)
	return &Snapshot{m, data.Bytes()}, err
}
