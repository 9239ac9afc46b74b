package lab

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Template says how machines behave. The zero value boots and deletes at once.
type Template struct {
	// BootDelay passes between a machine's creation and its Node's.
	BootDelay time.Duration
	// DeletionDelay passes between the end of a machine's drain and its removal.
	DeletionDelay time.Duration
	// Broken machines get a Node that is not Ready.
	Broken bool
}

// newTemplate creates a FakeMachineTemplate and returns its name, which is new every time.
func (n *Namespace) newTemplate(template Template) string {
	n.t.Helper()
	name := fmt.Sprint("image-", n.templates.Add(1))
	n.create(`
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: FakeMachineTemplate
metadata: {name: %[1]s}
spec: {template: {spec: {image: %[1]s, bootMilliseconds: %[2]d, deletionMilliseconds: %[3]d, broken: %[4]t}}}
`, name, template.BootDelay.Milliseconds(), template.DeletionDelay.Milliseconds(), template.Broken)
	return name
}

func templateOf(machine *unstructured.Unstructured) Template {
	delay := func(field string) time.Duration {
		milliseconds, _, _ := unstructured.NestedInt64(machine.Object, "spec", field)
		return time.Duration(milliseconds) * time.Millisecond
	}
	broken, _, _ := unstructured.NestedBool(machine.Object, "spec", "broken")
	return Template{BootDelay: delay("bootMilliseconds"), DeletionDelay: delay("deletionMilliseconds"), Broken: broken}
}
