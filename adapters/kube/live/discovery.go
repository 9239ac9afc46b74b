package live

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A discovery asks a cluster what it serves. A proxy that has lost its server
// answers 404 to everything, so only a list that lacks a kind shows it to be absent.
type discovery struct {
	client rest.Interface
	groups *metav1.APIGroupList
}

func (d *discovery) serves(ctx context.Context, k *kind, version string) (bool, error) {
	if k.group == "" {
		return true, nil
	}
	if d.groups == nil {
		groups := new(metav1.APIGroupList)
		if err := d.get(ctx, "/apis", "APIGroupList", groups, &groups.TypeMeta); err != nil {
			return false, err
		}
		d.groups = groups
	}
	if !slices.ContainsFunc(d.groups.Groups, func(g metav1.APIGroup) bool {
		return g.Name == k.group && slices.ContainsFunc(g.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.Version == version })
	}) {
		return false, nil
	}
	var list metav1.APIResourceList
	if err := d.get(ctx, "/apis/"+k.group+"/"+version, "APIResourceList", &list, &list.TypeMeta); err != nil {
		return false, err
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == k.resource }), nil
}

// get decodes into answer, of which head is a part, and insists on its kind.
func (d *discovery) get(ctx context.Context, path, kind string, answer any, head *metav1.TypeMeta) error {
	limited, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := d.client.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(limited)
	if err != nil {
		return fmt.Errorf("asking for %s: %w", path, err)
	}
	if json.Unmarshal(body, answer) != nil || head.Kind != kind {
		return fmt.Errorf("asking for %s: the answer is not an %s", path, kind)
	}
	return nil
}
