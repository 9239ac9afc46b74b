package events

// Limits on input. What exceeds one is rejected, never cut short.
const (
	MaxMessageBytes  = 1<<20 - 4<<10 // the default NATS payload limit, less room for headers
	MaxBatch         = 1000          // events in one message
	MaxNameBytes     = 320           // a Kubernetes namespace, a slash and a name
	MaxTextBytes     = 4 << 10       // a note, a message or a worker's output
	MaxTemplateBytes = 64 << 10
	MaxLabelBytes    = 96 << 10 // the labels that a command carries, as JSON
	MaxReplicas      = 1_000_000

	MaxBudgetMachines  = 10_000 // in a budget's list
	MaxRequestMachines = 500
	MaxRequests        = 10_000 // waiting or granted
	MaxWanted          = 2_000  // machines, summed over the requests that wait for any one
	MaxPriority        = 100    // and as much below zero

	maxLabels       = 1024
	maxListLength   = 64 // conditions, stages, windows, gates
	maxTokenBytes   = 64
	nameSuffixBytes = 24
	maxPerHour      = 10_000
)
