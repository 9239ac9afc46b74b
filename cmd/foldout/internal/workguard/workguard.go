// Package workguard keeps simulated and real workers off the same executor.
//
// The simulator would report new machines that do not exist, and a real worker
// would then be told to delete the old ones.
package workguard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/foldout-dev/foldout/adapters/client"
)

// simulatedMark describes the durable consumer of an executor whose machines are simulated.
const simulatedMark = "foldout work --simulate"

const advice = "serve a new data folder or another fleet for this, or add --confirm"

// Check refuses a worker whose executor has had the other kind, unless that is confirmed,
// and marks a new executor that is simulated. Once real, an executor stays so.
func Check(ctx context.Context, c *client.Client, fleet, executor string, simulated, confirmed bool) error {
	// FleetLock's nodes are real workers that never subscribe.
	if executor == "fleetlock" && simulated && !confirmed {
		return fmt.Errorf("simulating executor fleetlock would free the slots of nodes that are still rebooting: %s", advice)
	}
	js, err := jetstream.New(c.Conn())
	if err != nil {
		return err
	}
	// The client does not export the names and settings of its consumers, so these must match those of Subscribe.
	stream := "FOLDOUT_" + fleet + "_COMMANDS"
	consumer, err := js.Consumer(ctx, stream, executor)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return fmt.Errorf("%w: the NATS server has no streams for fleet %q; check the name, or run foldout serve for it", client.ErrNoFleet, fleet)
	case errors.Is(err, jetstream.ErrConsumerNotFound) && !simulated:
		return nil // subscribing makes one with no mark
	case errors.Is(err, jetstream.ErrConsumerNotFound):
		_, err = js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable: executor, Description: simulatedMark, FilterSubject: "foldout." + fleet + ".commands." + executor + ".*",
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: 10 * time.Second, MaxAckPending: -1,
		})
		return err
	case err != nil:
		return fmt.Errorf("looking up executor %s: %w", executor, err)
	}
	config := consumer.CachedInfo().Config
	switch {
	case simulated == (config.Description == simulatedMark), simulated && confirmed:
		return nil
	case simulated:
		return fmt.Errorf("executor %s has had a real worker, which would delete real machines to make way for simulated ones: %s", executor, advice)
	case !confirmed:
		return fmt.Errorf("executor %s has been simulated, so some of its machines may not exist: %s", executor, advice)
	}
	config.Description = ""
	_, err = js.UpdateConsumer(ctx, stream, config)
	return err
}
