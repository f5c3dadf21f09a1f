//go:build !race

// The race detector changes what allocates.

package mongov1_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/bson"

	"github.com/objectid/objectid"
)

func TestALongListAllocatesLittle(t *testing.T) {
	doc := struct{ V []objectid.ID }{make([]objectid.ID, 1000)}
	require.Less(t, testing.AllocsPerRun(100, func() {
		data, err := bson.Marshal(&doc)
		require.NoError(t, err)
		doc.V = nil
		require.NoError(t, bson.Unmarshal(data, &doc))
	}), 20.0)
}
