package e2e

import (
	"testing"
	"time"

	"github.com/foldout-dev/foldout/adapters/kube/e2e/lab"
)

// BenchmarkReaction rolls ten machines twice, one at a time: by plain RollingUpdate, and driven.
// It measures from a new Machine turning Available to the next old one's deletion timestamp.
func BenchmarkReaction(b *testing.B) {
	f, d, _ := driven(b, lab.DeploymentSpec{Replicas: 10, Template: lab.Template{BootDelay: 500 * time.Millisecond}})
	median := func(version, deleter string) float64 {
		recorder := d.Record()
		d.SetVersion(version)
		d.AwaitRolledOut()
		report := recorder.Report()
		reactions := report.Reactions()
		for _, m := range report.Deleted {
			if m.DeletedBy != deleter || len(reactions) != 10 {
				b.Fatalf("want ten deletions in turn by %s, got %v", deleter, report)
			}
		}
		b.Log(deleter, reactions)
		return (reactions[4] + reactions[5]).Seconds() * 1000 / 2
	}
	plain := median(lab.NextVersion, lab.Manager)
	d.Annotate(annotation, "true")
	f.awaitStatus(d, "the take-over", func(s deploymentStatus) bool { return !s.Shadow })
	quick := median("v1.34.1", account)
	b.ReportMetric(plain, "plain-ms")
	b.ReportMetric(quick, "driven-ms")
	b.ReportMetric(quick/plain, "ratio")
}
