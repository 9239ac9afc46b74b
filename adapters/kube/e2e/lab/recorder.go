package lab

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// A Recorder follows a deployment's Machines through the API alone, and misses no event.
type Recorder struct {
	deployment *Deployment

	mu           sync.Mutex
	live         map[string]*clusterv1.Machine
	records      map[string]*MachineRecord
	seen         []string
	deleted      []string
	peak, lowest int
	// position is the resource version of the last event.
	position uint64
	failure  error
}

// Record starts a Recorder, which runs until the test ends. The lowest count includes this moment,
// so call it after AwaitRolledOut.
func (d *Deployment) Record() *Recorder {
	t := d.Namespace.t
	t.Helper()
	r := &Recorder{deployment: d, live: map[string]*clusterv1.Machine{}, records: map[string]*MachineRecord{}}
	list := d.machineList()
	for _, machine := range list.Items {
		r.note(&machine, time.Time{})
	}
	r.peak, r.lowest, r.position = len(r.live), r.available(), position(list.ResourceVersion)
	// This watcher resumes from its last event, and fails rather than list again over a gap.
	watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			options := d.members()
			options.Raw = &from
			return d.Namespace.lab.Client.Watch(ctx, &clusterv1.MachineList{}, options)
		},
	})
	must(t, err)
	go func() {
		for event := range watcher.ResultChan() {
			r.observe(event, time.Now())
		}
	}()
	return r
}

func (r *Recorder) observe(event watch.Event, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	machine, ok := event.Object.(*clusterv1.Machine)
	if !ok {
		r.failure = fmt.Errorf("the recorder's watch failed: %v", event.Object)
		return
	}
	if event.Type == watch.Deleted && machine.DeletionTimestamp == nil {
		// A Machine that has no finalizer yet goes without ever showing a timestamp.
		machine.DeletionTimestamp = &metav1.Time{Time: now}
	}
	record := r.note(machine, now)
	if event.Type == watch.Deleted {
		record.GoneAt = now
		delete(r.live, machine.Name)
	}
	r.peak, r.lowest, r.position = max(r.peak, len(r.live)), min(r.lowest, r.available()), position(machine.ResourceVersion)
}

func (r *Recorder) note(machine *clusterv1.Machine, now time.Time) *MachineRecord {
	name := machine.Name
	before, record := r.live[name], r.records[name]
	r.live[name] = machine
	if before == nil {
		record = &MachineRecord{Name: name, Set: machine.Labels[clusterv1.MachineSetNameLabel], Version: machine.Spec.Version, CreatedAt: now}
		r.records[name], r.seen = record, append(r.seen, name)
		return record
	}
	if Available(machine) && !Available(before) && record.AvailableAt.IsZero() {
		record.AvailableAt = now
	}
	if machine.DeletionTimestamp != nil && before.DeletionTimestamp == nil {
		record.DeletedAt, record.HealthyWhenDeleted, record.AvailableAfterDeletion = now, Available(before), r.available()
		r.deleted = append(r.deleted, name)
	}
	return record
}

func (r *Recorder) available() (count int) {
	for _, machine := range r.live {
		if Available(machine) {
			count++
		}
	}
	return count
}

// Report returns everything that happened before the call. It may be called again.
func (r *Recorder) Report() Report {
	t := r.deployment.Namespace.t
	t.Helper()
	list := r.deployment.machineList()
	Await(t, "the recorder to catch up", func() bool { return r.caughtUp(list) })
	var report Report
	// The server writes its audit line after it has deleted, so the line can trail the event.
	Await(t, "the audit log to show every deletion", func() bool {
		requests, err := r.deployment.Namespace.lab.deleteRequests(r.deployment.Namespace.Name)
		must(t, err)
		report, err = r.report(requests)
		must(t, err)
		return !slices.ContainsFunc(report.Deleted, func(m MachineRecord) bool { return m.DeletedBy == "" })
	})
	return report
}

// caughtUp cannot just wait for the list's resource version, which any write to the server advances.
func (r *Recorder) caughtUp(list *clusterv1.MachineList) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil || r.position >= position(list.ResourceVersion) {
		return true
	}
	return len(list.Items) == len(r.live) &&
		!slices.ContainsFunc(list.Items, func(m clusterv1.Machine) bool { return position(m.ResourceVersion) > r.position })
}

func (r *Recorder) report(requests map[string][]deleteRequest) (Report, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	audited := func(names []string) (records []MachineRecord) {
		for _, name := range names {
			record := *r.records[name]
			for _, request := range requests[name] {
				if request.refused() {
					record.Refusals++
				} else if request.accepted() && record.DeletedBy == "" {
					record.DeletedBy = request.User.Username
				}
			}
			records = append(records, record)
		}
		return records
	}
	return Report{Peak: r.peak, LowestAvailable: r.lowest, Machines: audited(r.seen), Deleted: audited(r.deleted)}, r.failure
}

// position relies on resource versions being etcd's revisions, which holds for the lab's server.
func position(resourceVersion string) uint64 {
	revision, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return revision
}
