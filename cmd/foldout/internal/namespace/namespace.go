// Package namespace matches Kubernetes manifests that lack a namespace with the deployments that exist.
//
// A Helm chart leaves the namespace out of its manifests, and the dump of what
// it installed has one. The two would pass for different deployments.
package namespace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// namesakes holds the names of deployments that exist, by their name without a namespace.
type namesakes map[string][]string

func namesakesOf(names []string) namesakes {
	all := namesakes{}
	for _, name := range names {
		_, short := events.SplitName(name)
		all[short] = append(all[short], name)
	}
	return all
}

// of returns the deployments that a Kubernetes manifest without a namespace may stand for.
func (all namesakes) of(e events.Event) []string {
	if d, ok := e.(*events.Deployment); ok && d.Source == kube.Source && !slices.Contains(all[d.Name], d.Name) {
		return all[d.Name]
	}
	return nil
}

// Warnings names the manifests of a change that would stand beside an existing deployment of their
// name. It is for a real fleet, where a guess at the namespace could replace the wrong machines.
func Warnings(existing []string, change []events.Event) (warnings []string) {
	all := namesakesOf(existing)
	for _, e := range change {
		if others := all.of(e); len(others) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has no namespace, so it is a new deployment beside %s; to change an existing one, set metadata.namespace", e.About(), strings.Join(others, " and ")))
		}
	}
	return warnings
}

// Infer puts the Kubernetes manifests of next that lack a namespace in that of
// their namesakes in now, if there is just one. It returns what it did or why it did not.
func Infer(now, next []events.Event) (warnings []string) {
	var names, namespaces []string
	for _, e := range now {
		if d, ok := e.(*events.Deployment); ok {
			names = append(names, d.Name)
		}
	}
	all := namesakesOf(names)
	for _, e := range next {
		for _, name := range all.of(e) {
			namespace, _ := events.SplitName(name)
			namespaces = append(namespaces, namespace)
		}
	}
	if namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces))); len(namespaces) != 1 {
		return Warnings(names, next)
	}
	for _, e := range next {
		if e.Header().Source != kube.Source {
			continue
		}
		for _, name := range namesIn(e) {
			if namespace, _ := events.SplitName(*name); namespace == "" && *name != "" {
				*name = namespaces[0] + "/" + *name
			}
		}
	}
	return []string{fmt.Sprintf("the manifests with no namespace were taken to be in %s, which has deployments of their names", namespaces[0])}
}

// namesIn returns the names in a manifest's event that take its namespace.
func namesIn(event events.Event) (names []*string) {
	switch e := event.(type) {
	case *events.Deployment:
		for _, list := range [][]string{e.Strategy.After, e.Strategy.Gates} {
			for i := range list {
				names = append(names, &list[i])
			}
		}
		return append(names, &e.Name, &e.Cluster)
	case *events.HealthCheck:
		return []*string{&e.Name, &e.Cluster, &e.Deployment}
	case *events.Cluster:
		return []*string{&e.Name}
	case *events.Gate:
		return []*string{&e.Name}
	}
	return nil
}
