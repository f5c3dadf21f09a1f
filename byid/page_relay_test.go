package byid_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid/byid"
)

func TestRelayRefusesBadArguments(t *testing.T) {
	coll, q := numbered(t, 3), byid.PageQuery{Limit: 2, Sealer: byid.Unsealed, Scope: "open"}
	first := paginate(t, coll, q, "")
	previous := paginate(t, coll, q, first.Next).Previous
	other := q
	other.Scope = "closed"
	foreign, negative, over, junk := paginate(t, coll, other, "").Next, -1, 3, "junk"
	for _, args := range []byid.RelayArgs{
		{First: &negative}, {Last: &negative}, {First: &over}, {Last: &over}, {After: &junk}, {Before: &junk},
		{After: &foreign}, {Before: &foreign}, {Before: &previous},
	} {
		c, err := byid.Relay[row](t.Context(), coll, q, args)
		require.ErrorIs(t, err, byid.ErrBadQuery)
		require.Equal(t, byid.Connection[row]{Edges: []byid.Edge[row]{}}, c)
	}
	for _, q := range []byid.PageQuery{{Cursor: first.Next}, {At: 1}, {Last: true}} {
		q.Limit, q.Sealer = 2, byid.Unsealed
		_, err := byid.Relay[row](t.Context(), coll, q, byid.RelayArgs{})
		require.ErrorContains(t, err, "Relay takes its place from RelayArgs")
	}
}

func TestAnEdgesCursorOutlivesItsItem(t *testing.T) {
	coll, q, empty := numbered(t, 4), byid.PageQuery{Limit: 4, Sealer: byid.Unsealed}, ""
	edges := relay(t, coll, q, byid.RelayArgs{After: &empty, Before: &empty}).Edges
	_, err := coll.DeleteMany(t.Context(), bson.M{"n": bson.M{"$in": bson.A{0, 3}}})
	require.NoError(t, err)
	want := byid.Connection[row]{Edges: slices.Clone(edges[1:3]), PageInfo: byid.PageInfo{StartCursor: &edges[1].Cursor, EndCursor: &edges[2].Cursor}}
	for _, last := range []*int{nil, &q.Limit} {
		require.Equal(t, want, relay(t, coll, q, byid.RelayArgs{After: &edges[0].Cursor, Before: &edges[3].Cursor, Last: last}))
	}
}

func TestAConnectionHasTheSpecificationsKeys(t *testing.T) {
	text, err := json.Marshal(byid.Connection[int]{Edges: []byid.Edge[int]{{Node: 1, Cursor: "c"}}})
	require.NoError(t, err)
	require.JSONEq(t, `{"edges": [{"node": 1, "cursor": "c"}],
		"pageInfo": {"hasNextPage": false, "hasPreviousPage": false, "startCursor": null, "endCursor": null}}`, string(text))
}
