package scenarios

import (
	"encoding/json"
	"maps"
)

// BuildSchema returns a JSON Schema for scenario files, generated from the key definitions. It marks no key as required,
// because a variant gives only its overrides.
func BuildSchema() []byte {
	top, variant, definitions := jsonObject{}, jsonObject{"unset": unsetKey.buildSchema()}, jsonObject{}
	for _, k := range rootKeys.keys {
		ref := jsonObject{"$ref": "#/definitions/" + k.name}
		definitions[k.name] = k.buildSchema()
		top[k.name] = ref
		variant[k.name] = ref
	}
	delete(variant, "name")
	top["extends"], top["unset"] = extendsKey.buildSchema(), unsetKey.buildSchema()
	top["variant"] = jsonObject{
		"description": variantHelp, "type": "object", "maxProperties": maxVariants,
		"additionalProperties": jsonObject{
			"type": "object", "properties": variant, "additionalProperties": false,
			"patternProperties": jsonObject{`\.`: jsonObject{"description": "A dotted path in quotes."}},
		},
	}
	top["tune"] = jsonObject{"description": tuneHelp, "type": "object", "additionalProperties": newTypeSchema("array", "object")}
	text, _ := json.MarshalIndent(jsonObject{ // plain maps and slices always encode
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "ecssim scenario",
		"type": "object", "properties": top, "additionalProperties": false, "definitions": definitions,
	}, "", "  ")
	return append(text, '\n')
}

const (
	variantHelp = "Each [variant.NAME] is the base with some keys replaced."
	tuneHelp    = "The keys that ecssim tune may vary: a dotted path, and its values or { from, to, step }."
)

func (k *key) buildSchema() jsonObject {
	s := k.buildTypeSchema()
	s["description"] = k.help
	switch def := k.defaultValue.(type) {
	case nil, required:
	case derived:
		s["description"] = k.help + " Default: " + string(def) + "."
	default:
		s["default"] = json.RawMessage(FormatValue(def)) // these scalars have the same syntax in TOML and JSON
	}
	return s
}

func (k *key) buildTypeSchema() jsonObject {
	s := jsonObject{}
	switch {
	case k.kind != nil:
		maps.Copy(s, k.kind.schema)
	case k.isNamedTable:
		s = jsonObject{"type": "object", "additionalProperties": k.item.buildTypeSchema(), "maxProperties": k.maxItems}
	case k.isList():
		// The object form overrides items by index.
		s = jsonObject{"type": []string{"array", "object"}, "items": k.item.buildTypeSchema(), "maxItems": k.maxItems,
			"propertyNames": jsonObject{"pattern": `^[0-9]+$`}}
	default:
		properties := jsonObject{}
		for _, sub := range k.keys {
			properties[sub.name] = sub.buildSchema()
		}
		s = jsonObject{"type": "object", "properties": properties, "additionalProperties": false}
	}
	return s
}
