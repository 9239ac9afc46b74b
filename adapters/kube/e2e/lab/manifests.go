package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// stockConfig finds Cluster API's manifests in the module cache, so that they always match the
// reconcilers that were compiled in.
var stockConfig = sync.OnceValues(func() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	if err != nil {
		return "", fmt.Errorf("finding Cluster API with go list, which must run inside this module: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(dir)), "core", "config"), nil
})

// readStock returns the documents of one of Cluster API's manifests.
func readStock[T any](name string) ([]T, error) {
	dir, err := stockConfig()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var documents []T
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		var document *T
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if document != nil {
			documents = append(documents, *document)
		}
	}
}

// create creates the objects of a YAML stream. It is much cheaper than starting kubectl.
func (l *Lab) create(ctx context.Context, namespace, manifests string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if namespace != "" {
			object.SetNamespace(namespace)
		}
		if err := l.Client.Create(ctx, object); err != nil {
			return err
		}
	}
}
