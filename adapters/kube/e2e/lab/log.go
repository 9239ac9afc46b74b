package lab

import (
	"context"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// logToFile keeps the controllers' words out of the tests' output. The file stays open for as long
// as the process lives, because the loggers are global.
func (l *Lab) logToFile(context.Context) error {
	file, err := os.Create(l.path("controllers.log"))
	if err != nil {
		return err
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(file, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}
