package schemas

import (
	"cmp"
	"encoding/json"
	"mime"
	"strconv"
	"strings"
	"unicode/utf8"
)

// EventFromJSON reads and validates CloudEvents' own JSON format. Its error is an *EventError.
//
// The SDK's decoder is not used, as it panics on such input as "data_base64":1.
func EventFromJSON(data []byte) (Event, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil || !utf8.Valid(data) {
		return Event{}, badEvent("event", "is not a JSON object in UTF-8")
	}
	e := Event{Attributes: map[string]string{}}
	var version string
	own := map[string]*string{"specversion": &version, "id": &e.ID, "source": &e.Source, "type": &e.Type}
	for name, value := range members {
		if string(value) == "null" {
			delete(members, name)
		} else if field := own[name]; field != nil {
			if json.Unmarshal(value, field) != nil {
				return Event{}, badEvent(name, "must be a string")
			}
		} else if name != "data" && name != "data_base64" {
			if err := e.setFromJSON(name, value); err != nil {
				return Event{}, err
			}
		}
	}
	if err := cmp.Or(checkSpecVersion(version), e.setDataFromJSON(members["data"], members["data_base64"])); err != nil {
		return Event{}, err
	}
	return e, e.Validate()
}

func (e *Event) setFromJSON(name string, value json.RawMessage) error {
	text := string(value)
	switch value[0] {
	case '{', '[':
		return badEvent("attributes", "%.80q must be a string, a number or a boolean", name)
	case '"':
		_ = json.Unmarshal(value, &text) // it has been parsed once
	case 't', 'f':
		e.noteType(name, typeBoolean)
	default:
		if _, err := strconv.ParseInt(text, 10, 32); err == nil {
			e.noteType(name, typeInteger)
		}
	}
	e.Attributes[name] = text
	return nil
}

func (e *Event) setDataFromJSON(data, encoded json.RawMessage) error {
	switch {
	case encoded != nil && data != nil:
		return badEvent("data_base64", "cannot stand beside data")
	case encoded != nil:
		if encoded[0] != '"' || json.Unmarshal(encoded, &e.Data) != nil {
			return badEvent("data_base64", "must be a string in base64")
		}
		e.noteType(dataName, typeBytes)
	case data != nil:
		contentType := cmp.Or(e.Attributes["datacontenttype"], "application/json")
		e.Data, e.Attributes["datacontenttype"] = data, contentType
		mediaType, _, _ := mime.ParseMediaType(contentType)
		var text string
		if !strings.HasSuffix(mediaType, "/json") && !strings.HasSuffix(mediaType, "+json") && json.Unmarshal(data, &text) == nil {
			e.Data = []byte(text)
		}
	}
	return nil
}
