// Package mongoerr tells what an error of MongoDB or its driver means.
package mongoerr

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/mongodriver"
)

// NoPrimaryCodes are the server's errors for an election, a shutdown or a lost member.
var NoPrimaryCodes = []int{
	6, 7, 133, 134, // HostUnreachable, HostNotFound, FailedToSatisfyReadPreference, ReadConcernMajorityNotAvailableYet
	91, 11600, // ShutdownInProgress, InterruptedAtShutdown
	189, 11602, // PrimarySteppedDown, InterruptedDueToReplStateChange
	10107, 13435, 13436, // NotWritablePrimary, NotPrimaryNoSecondaryOk, NotPrimaryOrSecondary
}

// outageCodes adds those for an operation that ran out of time or was cut off.
var outageCodes = append([]int{
	50, 202, 262, // MaxTimeMSExpired, NetworkInterfaceExceededTimeLimit, ExceededTimeLimit
	64, 89, 9001, 11601, // WriteConcernFailed, NetworkTimeout, SocketException, Interrupted
}, NoPrimaryCodes...)

// outageLabels mark the errors that the server or the driver says are worth another try.
var outageLabels = []string{"NetworkError", "SystemOverloadedError", "RetryableError", "RetryableWriteError"}

// IsOutage reports whether waiting can mend err.
func IsOutage(err error) bool {
	return mongo.IsTimeout(err) || errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) ||
		IsPoolCleared(err) || HasCode(err, outageCodes...) || HasLabel(err, outageLabels...)
}

// IsPoolCleared reports whether the driver sent nothing, as it had just closed its
// connections after another operation's failure.
func IsPoolCleared(err error) bool {
	var pool interface{ Retryable() bool }
	return errors.As(err, &pool) && pool.Retryable()
}

// HasCode reports whether err is from the server, and has one of the codes.
func HasCode(err error, codes ...int) bool {
	var server mongo.ServerError
	if errors.As(err, &server) {
		return slices.ContainsFunc(codes, server.HasErrorCode)
	}
	code, ok := mongodriver.WriteConcernCode(err)
	return ok && slices.Contains(codes, code)
}

// HasLabel reports whether the server or the driver gave err one of the labels.
func HasLabel(err error, labels ...string) bool {
	var labeled mongo.LabeledError
	return errors.As(err, &labeled) && slices.ContainsFunc(labels, labeled.HasErrorLabel)
}

// Unsupported names the setting behind a server's refusal of majority reads, and makes
// that error match [errors.ErrUnsupported]. It returns any other as it is.
func Unsupported(err error) error {
	const readConcernMajorityNotEnabled = 148
	if !HasCode(err, readConcernMajorityNotEnabled) {
		return err
	}
	return fmt.Errorf("%w: the server runs with enableMajorityReadConcern=false, and these records need majority reads: %w",
		errors.ErrUnsupported, err)
}
