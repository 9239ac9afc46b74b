package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	extensions = []string{".yaml", ".yml", ".json", ".jsonl", ".ndjson"}
	// supportResources are the folders and files worth reading in a must-gather or Insights archive.
	supportResources = []string{"core/nodes", "config/node", "machineconfigpools", "machineosconfigs", "cluster.x-k8s.io", "controlplane.cluster.x-k8s.io", "machine.openshift.io"}
)

// A listing is the files under a folder that may hold objects, in order of name.
type listing struct {
	files   []string
	ignored int
}

func isFolder(path string) bool {
	if path == stdinPath {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// walk adds a folder. Within a support archive, which holds thousands of other
// objects and logs, archive is its root and only the known resources are taken.
func (l *listing) walk(folder, archive string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return inFile(folder, err)
	}
	if archive == "" && isSupportArchive(folder) {
		archive = folder
	}
	for _, e := range entries {
		path := filepath.Join(folder, e.Name())
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case e.IsDir():
			if err := l.walk(path, archive); err != nil {
				return err
			}
		case hasExtension(path) && isFile(path, e) && (archive == "" || isSupportResource(archive, path)):
			l.files = append(l.files, path)
		default:
			l.ignored++
		}
	}
	return nil
}

func hasExtension(path string) bool {
	return slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")))
}

// isFile follows a link to a file, as in a mounted ConfigMap, and passes over
// pipes and devices. A broken link counts, so that reading it fails aloud.
func isFile(path string, e fs.DirEntry) bool {
	if e.Type()&fs.ModeSymlink == 0 {
		return e.Type().IsRegular()
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

func isSupportArchive(folder string) bool {
	return slices.ContainsFunc([]string{"cluster-scoped-resources", "config/node", "config/machineconfigpools"}, func(marker string) bool {
		return isFolder(filepath.Join(folder, filepath.FromSlash(marker)))
	})
}

func isSupportResource(archive, path string) bool {
	inside, err := filepath.Rel(archive, path)
	inside = "/" + filepath.ToSlash(inside)
	return err == nil && slices.ContainsFunc(supportResources, func(resource string) bool {
		return strings.Contains(inside, "/"+resource+"/") || strings.Contains(inside, "/"+resource+".")
	})
}

// impliedType returns the type of a file's objects where Insights leaves that to the folder.
func impliedType(path string) objectType {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	switch folder := filepath.ToSlash(filepath.Dir(path)); {
	case strings.HasSuffix(folder, "/config/node"):
		return objectType{"v1", "Node"}
	case strings.HasSuffix(folder, "/config/machineconfigpools"):
		return objectType{"machineconfiguration.openshift.io/v1", "MachineConfigPool"}
	}
	return objectType{}
}
