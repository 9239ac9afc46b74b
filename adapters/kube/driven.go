package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/foldout-dev/foldout/events"
)

// Driving says how a Translator treats the MachineDeployments that opt in.
type Driving struct {
	// Executor gets their commands.
	Executor string
	// Advise leaves them in shadow mode, under the rules by which they would be driven.
	Advise bool
}

// Drive puts foldout in charge of deletions in the deployments that have the annotation
// foldout.dev/drive. It must be called before Apply.
func (t *Translator) Drive(d Driving) { t.driving, t.byNode = &d, map[string]map[string]*entry{} }

// drives reports whether a deployment has opted in, just as the admission policy reads that. E may be nil.
func (t *Translator) drives(e *entry) bool {
	return t.driving != nil && e != nil && e.drive != nil && *e.drive != "false"
}

func (t *Translator) linkDriven(e *entry, event events.Event) {
	switch event := event.(type) {
	case *events.Deployment:
		if !t.drives(e) {
			return
		}
		event.CreatedBy, event.Executor, event.Shadow = "Cluster API", t.driving.Executor, t.driving.Advise
		// Cluster API's deletions are refused by now, so a slip must neither hand it back nor drop a gate.
		if err := addStrategy(event, *e.drive); err != nil {
			event.Frozen, event.FrozenFor = true, shorten("its annotation foldout.dev/drive is wrong: "+err.Error(), events.MaxTextBytes)
			t.warnf("%s is frozen, repairs too: %s", event.Name, event.FrozenFor)
		} else if set := t.pausedSet(event.Name); set != "" {
			// Cluster API would neither delete that set's machines nor replace them.
			event.Frozen, event.FrozenFor = true, "its MachineSet "+set+" has the annotation cluster.x-k8s.io/paused"
		}
	case *events.Machine:
		if t.hasNamesake(e) {
			event.Node = shorten(event.Node+" in "+event.Cluster, events.MaxNameBytes)
		}
		// Cluster API's repair gets no further than its wish. That counts, since it may see nodes that foldout does not.
		if t.drives(t.known[deploymentKind][event.Deployment]) {
			marks := *event.Marks
			marks.Repair = marks.Repair || e.awaitsReplacement && !event.Deleting
			event.Marks, event.Repairing = &marks, event.Repairing && event.Deleting
		}
	case *events.HealthCheck:
		if name := t.drivenUnder(event); name != "" && event.Repair == events.ByCommand {
			t.warnf("health check %s has a remediation template, so foldout leaves it to Cluster API, which cannot delete the machines of %s", event.Name, name)
		} else if name != "" {
			event.Shadow = t.driving.Advise
		}
	}
}

// pausedSet returns the first paused set of a deployment, if there is one.
func (t *Translator) pausedSet(deployment string) (first string) {
	for name, e := range t.known[setKind] {
		if e.paused && ownerOf(e) == deployment && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// drivenUnder returns the first driven deployment whose machines a check may select, if there is one.
func (t *Translator) drivenUnder(check *events.HealthCheck) (first string) {
	for name, e := range t.known[deploymentKind] {
		d := e.event.(*events.Deployment)
		if t.drives(e) && d.Cluster == check.Cluster && !selectsOther(check.Selector, d) && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// selectsOther reports whether a selector rules a deployment's machines out. They have
// more labels than its template, so one that the template lacks proves nothing.
func selectsOther(s events.Selector, d *events.Deployment) bool {
	for key, wanted := range s.MatchLabels {
		if value, known := d.Labels[key]; known && value != wanted || key == controlPlaneLabel {
			return true
		}
	}
	return false
}

// addStrategy adds what an annotation says to the strategy of a deployment. After an error it is as it was.
func addStrategy(d *events.Deployment, annotation string) error {
	if text := strings.TrimSpace(annotation); text == "true" {
		return nil
	} else if !strings.Contains(text, ":") {
		return fmt.Errorf(`it is %.64q, and must be "true", "false" or a strategy such as "stages: [{machines: 1, manual: true}]"`, text)
	}
	// The parser would read the first document, and drop the gates of a second.
	if strings.Contains(strings.TrimSpace(annotation), "\n---") {
		return errors.New("it has more than one YAML document")
	}
	strategy, err := yaml.YAMLToJSONStrict([]byte(annotation))
	if err != nil {
		return errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	decoded, err := events.Decode(bytes.Join([][]byte{[]byte(`{"kind": "Deployment", "strategy": `), strategy, []byte("}")}, nil))
	if err == nil {
		err = decoded[0].Err
	}
	if err != nil {
		return err
	}
	next, own := *d, d.Strategy
	s := &next.Strategy
	if *s = decoded[0].Event.(*events.Deployment).Strategy; s.Type != "" || s.MaxSurge != "" || s.MaxUnavailable != "" {
		return errors.New("type, maxSurge and maxUnavailable belong in the MachineDeployment's own spec")
	}
	s.Type, s.MaxSurge, s.MaxUnavailable, s.DeleteOrder = own.Type, own.MaxSurge, own.MaxUnavailable, cmp.Or(s.DeleteOrder, own.DeleteOrder)
	namespace, _ := events.SplitName(d.Name)
	for i, name := range s.After {
		if namespace != "" && !strings.Contains(name, "/") {
			s.After[i] = namespace + "/" + name
		}
		if s.After[i] == d.Name {
			return errors.New("after names the deployment itself; a control plane that shares its name is " + name + groupSuffixes[controlPlaneKind])
		}
	}
	if err := events.Validate(&next); err != nil {
		return err
	}
	*d = next
	return nil
}
