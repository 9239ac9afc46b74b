package nodes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

// maxFileBytes is what a ConfigMap can hold.
const maxFileBytes = 1 << 20

// A Config is the pools to drive, and the limits on them.
type Config struct {
	pools []*pool
	// specs are the events for all of the file.
	specs []events.Event
}

// A pool is a Pool spec, with how its nodes are found and acted on.
type pool struct {
	events.Pool
	Selector events.Selector `json:"selector"`
	// Runs names one of the versionSources.
	Runs  string `json:"runs"`
	Drain struct {
		// Patience bounds the wait for a drain to become possible, and Timeout the drain.
		Patience    events.Duration `json:"patience"`
		Timeout     events.Duration `json:"timeout"`
		UnownedPods bool            `json:"unownedPods"`
		EmptyDir    bool            `json:"emptyDir"`
	} `json:"drain"`
	Action struct {
		runnable
		Reboots *bool `json:"reboots"`
	} `json:"action"`
	Verify runnable `json:"verify"`
}

// A runnable is a Job on the node or a program beside the driver.
type runnable struct {
	Job     *batchv1.JobTemplateSpec `json:"job"`
	Program []string                 `json:"program"`
	Timeout events.Duration          `json:"timeout"`
}

const (
	noted = "noted"
	// unknownVersion is what a node runs while it says nothing of that.
	unknownVersion = "(unknown)"
)

var versionSources = map[string]func(*corev1.Node) string{
	"kubelet": func(n *corev1.Node) string { return n.Status.NodeInfo.KubeletVersion },
	"kernel":  func(n *corev1.Node) string { return n.Status.NodeInfo.KernelVersion },
	"os":      func(n *corev1.Node) string { return n.Status.NodeInfo.OSImage },
	noted:     func(n *corev1.Node) string { return n.Annotations[runsAnnotation] },
}

// version returns what a node runs. One whose text could not be reported has none.
func (p *pool) version(n *corev1.Node) string {
	version := versionSources[p.Runs](n)
	if version == "" || events.Validate(&events.Node{Name: "n", Running: version}) != nil {
		return unknownVersion
	}
	return version
}

// poolOf returns the first pool that selects a node, or nil.
func (c *Config) poolOf(n *corev1.Node) *pool {
	for _, p := range c.pools {
		if p.Selector.Matches(func(key string) (string, bool) { value, ok := n.Labels[key]; return value, ok }) {
			return p
		}
	}
	return nil
}

func (c *Config) pool(name string) *pool {
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.Name == name }); i >= 0 {
		return c.pools[i]
	}
	return nil
}

// Load reads a file of Pools, with the Budgets and the Fleet that go with them.
// It expands no ${VARIABLES}, since a Job's script is full of them.
func Load(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c := new(Config)
	if err := c.read(file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) read(file io.Reader) error {
	decoded, err := files.DecodeText(file)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("it is longer than %d bytes", maxFileBytes)
	}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		items := document.Content
		if items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			if err := c.add(item); err != nil {
				return fmt.Errorf("line %d: %w", item.Line, err)
			}
		}
	}
	if len(c.pools) == 0 {
		return errors.New("it has no Pool")
	}
	return nil
}

func (c *Config) add(item *yaml.Node) error {
	keepText(item, false)
	var fields map[string]any
	if err := item.Decode(&fields); err != nil || fields == nil {
		return err
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	var spec events.Event
	switch kind := fields["kind"]; kind {
	case "Pool":
		p, strict := new(pool), json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		if err = strict.Decode(p); err == nil {
			err = p.complete()
		}
		spec, c.pools = &p.Pool, append(c.pools, p)
	case "Budget", "Fleet":
		var decoded []events.Decoded
		if decoded, err = events.Decode(data); err == nil {
			spec, err = decoded[0].Event, decoded[0].Err
		}
	default:
		return fmt.Errorf("kind is %v, and this file takes only Pool, Budget and Fleet", cmp.Or(kind, "missing"))
	}
	if err == nil {
		err = events.Validate(spec)
	}
	if err != nil {
		return fmt.Errorf("%v %v: %s", fields["kind"], cmp.Or(fields["name"], "without a name"), strings.TrimPrefix(err.Error(), "json: "))
	}
	if slices.ContainsFunc(c.specs, func(e events.Event) bool { return events.KindOf(e) == events.KindOf(spec) && e.About() == spec.About() }) {
		return fmt.Errorf("%s %s is given twice", events.KindOf(spec), spec.About())
	}
	spec.Header().Source, spec.Header().By = events.NodeDriverSource, "foldout drive"
	c.specs = append(c.specs, spec)
	return nil
}

// keepText keeps YAML from reading the version 6.10 as the number 6.1, or a label as a boolean.
func keepText(n *yaml.Node, text bool) {
	if text && n.Kind == yaml.ScalarNode && n.Tag != "!!null" {
		n.Tag = "!!str"
	}
	for i, child := range n.Content {
		textField := n.Kind == yaml.MappingNode && i%2 == 1 &&
			slices.Contains([]string{"name", "target", "lastGood", "matchLabels", "values", "program"}, n.Content[i-1].Value)
		keepText(child, text || textField)
	}
}

// complete checks what a Pool event lacks, and fills in the defaults.
func (p *pool) complete() error {
	switch {
	case len(p.Selector.MatchLabels)+len(p.Selector.MatchExpressions) == 0:
		return errors.New("selector is missing: no node is rolled unless its labels are asked for")
	case versionSources[p.Runs] == nil:
		return fmt.Errorf("runs is %q, and must be kubelet, kernel, os or noted", p.Runs)
	case p.Action.Job == nil && len(p.Action.Program) == 0:
		return errors.New("action needs a job or a program")
	case p.Action.Reboots == nil:
		return errors.New("action.reboots is missing: say true or false")
	case p.Executor != "" || p.Encoding != "" || p.Shadow || p.Gone || p.Nodes != nil:
		return errors.New("executor, encoding, shadow, gone and nodes do not apply to a pool that is driven")
	case min(p.Drain.Patience, p.Drain.Timeout, p.Action.Timeout, p.Verify.Timeout) < 0:
		return errors.New("a timeout or patience is negative")
	}
	p.Executor = events.NodeExecutor
	p.Drain.Patience, p.Drain.Timeout = cmp.Or(p.Drain.Patience, events.Minute), cmp.Or(p.Drain.Timeout, 15*events.Minute)
	p.Action.Timeout, p.Verify.Timeout = cmp.Or(p.Action.Timeout, 30*events.Minute), cmp.Or(p.Verify.Timeout, 15*events.Minute)
	// Work that keeps to these times is not overdue.
	p.CommandTimeout = cmp.Or(p.CommandTimeout, p.Drain.Patience+2*p.Drain.Timeout+p.Action.Timeout+p.Verify.Timeout)
	return cmp.Or(events.Validate(&events.HealthCheck{Name: "x", Selector: p.Selector}), p.Action.check("action"), p.Verify.check("verify"),
		p.Action.checkReferences("action"), p.Verify.checkReferences("verify"))
}

func (r *runnable) check(field string) error {
	if r.Job == nil {
		return nil
	}
	switch spec := r.Job.Spec; {
	case len(r.Program) > 0:
		return fmt.Errorf("%s has both a job and a program", field)
	case r.Job.Namespace == "":
		return fmt.Errorf("%s.job.metadata.namespace is missing", field)
	case len(spec.Template.Spec.Containers) == 0:
		return fmt.Errorf("%s.job.spec.template.spec.containers is missing", field)
	case spec.BackoffLimit != nil || spec.Completions != nil || spec.Parallelism != nil || spec.PodFailurePolicy != nil || spec.Suspend != nil ||
		spec.TTLSecondsAfterFinished != nil || cmp.Or(spec.Template.Spec.RestartPolicy, corev1.RestartPolicyNever) != corev1.RestartPolicyNever:
		return fmt.Errorf("%s.job runs one pod once, and foldout deletes it: leave out backoffLimit, completions, parallelism, podFailurePolicy, suspend, ttlSecondsAfterFinished and restartPolicy", field)
	case r.Job.Name != "" || spec.Template.Spec.NodeName != "":
		return fmt.Errorf("%s.job gets its name and its nodeName from foldout", field)
	}
	return nil
}
