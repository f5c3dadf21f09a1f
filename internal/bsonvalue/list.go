package bsonvalue

import (
	"encoding/binary"
	"slices"
)

const idLen = 12

// EncodeIDs returns the BSON array of ids.
func EncodeIDs[T ~[idLen]byte](ids []T) []byte {
	keyLen := 1
	for n := len(ids); n >= 10; n /= 10 {
		keyLen++
	}
	array := make([]byte, 4, 4+len(ids)*(1+keyLen+1+idLen)+1)
	key := append(make([]byte, 0, 20), '0')
	for i := range ids {
		array = append(append(append(array, ObjectID), key...), 0)
		n := len(array)
		array = array[:n+idLen]
		*(*[idLen]byte)(array[n:]) = ids[i]
		key = increment(key)
	}
	array = append(array, 0)
	binary.LittleEndian.PutUint32(array, uint32(len(array)))
	return array
}

// increment adds one to a decimal number in place, which is faster than
// formatting each index anew.
func increment(digits []byte) []byte {
	for i := len(digits) - 1; i >= 0; i-- {
		if digits[i] != '9' {
			digits[i]++
			return digits
		}
		digits[i] = '0'
	}
	digits[0] = '1'
	return append(digits, '0')
}

// DecodeIDs reads a well-formed BSON array that holds only ObjectIds. As the
// drivers do, it ignores the keys, reuses old if it has room, and never returns
// nil. For any other array it returns false and leaves old as it was.
func DecodeIDs[T ~[idLen]byte](old []T, array []byte) (ids []T, ok bool) {
	if len(array) < 5 || int64(binary.LittleEndian.Uint32(array)) != int64(len(array)) || array[len(array)-1] != 0 {
		return nil, false
	}
	elements := array[4 : len(array)-1]
	count := 0
	for at := 0; at < len(elements); count++ {
		if elements[at] != ObjectID {
			return nil, false
		}
		if at = valueAt(elements, at) + idLen; at > len(elements) {
			return nil, false
		}
	}
	if old == nil {
		ids = make([]T, count)
	} else {
		ids = slices.Grow(old[:0], count)[:count]
	}
	at := 0
	for i := range ids {
		at = valueAt(elements, at)
		ids[i] = T(elements[at:])
		at += idLen
	}
	return ids, true
}

// valueAt returns the offset after the type and key of the element at start.
func valueAt(elements []byte, start int) int {
	at := start + 1
	for at < len(elements) && elements[at] != 0 {
		at++
	}
	return at + 1
}
