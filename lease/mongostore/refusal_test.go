package mongostore

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

func TestAtlasRefusingAnActionIsAPermissionError(t *testing.T) {
	atlas := mongo.CommandError{Code: 8000, Name: "AtlasError", Message: "user is not allowed to do action [find] on [fleet.leases]"}
	require.ErrorIs(t, markRefusal(atlas), fs.ErrPermission)
	atlas.Message = "you are over your space quota"
	require.NotErrorIs(t, markRefusal(atlas), fs.ErrPermission)
}
