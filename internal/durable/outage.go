package durable

import (
	"errors"
	"io"
	"net"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

// outageCodes are the server's errors for an election, a shutdown or a lost member, and
// for an operation that ran out of time or was interrupted.
var outageCodes = []int{
	6, 7, 89, 9001, // HostUnreachable, HostNotFound, NetworkTimeout, SocketException
	50, 202, 262, // MaxTimeMSExpired, NetworkInterfaceExceededTimeLimit, ExceededTimeLimit
	64, 133, 134, // WriteConcernFailed, FailedToSatisfyReadPreference, ReadConcernMajorityNotAvailableYet
	91, 11600, 11601, // ShutdownInProgress, InterruptedAtShutdown, Interrupted
	189, 11602, // PrimarySteppedDown, InterruptedDueToReplStateChange
	10107, 13435, 13436, // NotWritablePrimary, NotPrimaryNoSecondaryOk, NotPrimaryOrSecondary
}

// outageLabels mark the errors that the server or the driver says are worth another try.
var outageLabels = []string{"NetworkError", "SystemOverloadedError", "RetryableError", "RetryableWriteError"}

// IsOutage reports whether waiting can mend err.
func IsOutage(err error) bool {
	var pool interface{ Retryable() bool } // the driver has cleared its connections
	return mongo.IsTimeout(err) || errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) ||
		errors.As(err, &pool) && pool.Retryable() || HasCode(err, outageCodes...) || HasLabel(err, outageLabels...)
}

// HasCode reports whether err is from the server, and has one of the codes.
func HasCode(err error, codes ...int) bool {
	var server mongo.ServerError
	return errors.As(err, &server) && slices.ContainsFunc(codes, server.HasErrorCode)
}

// HasLabel reports whether the server or the driver gave err one of the labels.
func HasLabel(err error, labels ...string) bool {
	var labeled mongo.LabeledError
	return errors.As(err, &labeled) && slices.ContainsFunc(labels, labeled.HasErrorLabel)
}
