package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func largestRecord(r *rig) *int {
	largest := new(int)
	r.follower, r.onRecord = nil, func(record *events.Record) { *largest = max(*largest, len(r.marshal(record))) }
	return largest
}

func TestLargePlansSpanRecordsThatFit(t *testing.T) {
	long := strings.Repeat("n", events.MaxNameBytes-30)
	for name, d := range map[string]*events.Deployment{
		"many machines":  {Name: "w", Replicas: new(5000), Template: events.Template{"version": "v1"}},
		"long names":     {Name: long, Replicas: new(1000), Template: events.Template{"version": "v1"}},
		"large template": {Name: "w", Replicas: new(30), Template: events.Template{"data": strings.Repeat("<", 60<<10)}, Control: events.Control{Encoding: events.JSON}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			largest := largestRecord(r)
			r.publish(d)
			r.decide()
			if created := r.tallies[d.Name].created; created != *d.Replicas || r.state.Position().Record < 2 || *largest > events.MaxMessageBytes {
				t.Errorf("created %d in %d records, the largest of %d bytes", created, r.state.Position().Record, *largest)
			}
		})
	}
}

func TestAFullBatchOfRejectionsFitsARecord(t *testing.T) {
	r := newRig(t)
	largest := largestRecord(r)
	long := strings.Repeat("n", events.MaxNameBytes)
	batch := make([]events.Event, events.MaxBatch)
	for i := range batch {
		batch[i] = &events.Pause{Meta: events.Meta{Source: long}, Deployment: long}
	}
	r.publish(batch...)
	r.decide()
	if rejected := r.state.Fleet().Rejected; rejected != len(batch) || *largest > events.MaxMessageBytes {
		t.Errorf("%d rejections in a record of %d bytes", rejected, *largest)
	}
}

// BenchmarkReport shows how the cost of one event grows with the fleet.
func BenchmarkReport(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := newRig(b)
			r.follower = nil
			template := events.Template{"version": "v1"}
			r.publish(&events.Deployment{Name: "w", Replicas: &size, Template: template})
			r.publish(settled("w", "w-1", template, 1, size)...)
			r.decide()
			for i := 0; b.Loop(); i++ {
				r.publish(&events.Machine{Name: fmt.Sprint("w", 1+i/2*7919%size), Ready: i%2 == 1})
				r.decide()
			}
		})
	}
}
