//! Builds the router and its OpenAPI description side by side.

use std::sync::Arc;

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use axum::{Extension, Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{Problem, repeats};
use crate::Backend;

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

pub(crate) struct Routes<S = Backend> {
    router: Router<S>,
    operations: Vec<Operation>,
}

/// Holds only the recipe: the description is made when somebody asks for it.
pub(crate) struct Operation {
    method: Method,
    path: &'static str,
    summary: &'static str,
    query: Option<SchemaOf>,
    body: Option<SchemaOf>,
    content: Option<(&'static str, &'static str, SchemaOf)>,
    /// For an operation that is done when it is answered, and has refusals of its own.
    refusal: Option<SchemaOf>,
    /// It is part of the login: it asks for none, and a repeat of it is carried out again.
    is_login: bool,
}

macro_rules! method {
    ($($name:ident => $method:ident),*) => {$(
        pub fn $name<T: 'static>(
            &mut self,
            path: &'static str,
            summary: &'static str,
            handler: impl Handler<T, S>,
        ) -> &mut Operation {
            self.router = std::mem::take(&mut self.router).route(path, on(MethodFilter::$method, handler));
            let index = self.operations.len();
            let method = Method::$method;
            self.operations.push(Operation { method, path, summary, query: None, body: None, content: None, refusal: None, is_login: false });
            &mut self.operations[index]
        }
    )*};
}

impl<S: Clone + Send + Sync + 'static> Routes<S> {
    pub fn new() -> Self {
        Self { router: Router::new(), operations: Vec::new() }
    }

    method!(get => GET, post => POST, put => PUT, delete => DELETE);

    /// Describes the routes of the login among these, and gives their router, which has layers of its own.
    pub fn describe_login<L>(&mut self, login: Routes<L>) -> Router<L> {
        self.operations.extend(login.operations.into_iter().map(|one| Operation { is_login: true, ..one }));
        login.router
    }

    pub fn into_router(mut self, description_path: &'static str) -> Router<S> {
        let description = async |Extension(all): Extension<Arc<Vec<Operation>>>| Json(describe(&all));
        self.get(description_path, "This description", description).json::<Value>();
        self.router.layer(Extension(Arc::new(self.operations)))
    }
}

impl Operation {
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        self.query = Some(T::json_schema);
        self
    }

    pub fn body<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub fn json<T: JsonSchema>(&mut self) {
        let status = if self.method == Method::GET { "200" } else { "201" };
        self.content = Some((status, "application/json", SchemaGenerator::subschema_for::<T>));
    }

    pub fn answers<T: JsonSchema, R: JsonSchema>(&mut self) {
        self.content = Some(("200", "application/json", SchemaGenerator::subschema_for::<T>));
        self.refusal = Some(SchemaGenerator::subschema_for::<R>);
    }

    pub fn receipt<T: JsonSchema>(&mut self) {
        self.content = Some(("202", "application/json", SchemaGenerator::subschema_for::<T>));
    }

    pub fn text(&mut self, media_type: &'static str) {
        self.content = Some(("200", media_type, SchemaGenerator::subschema_for::<String>));
    }

    fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let content = |media: &str, schema: Schema| json!({ media: { "schema": schema } });
        let refusal = self.refusal.unwrap_or(SchemaGenerator::subschema_for::<Problem>);
        let problem = content("application/json", refusal(schemas));
        let mut operation = json!({
            "summary": self.summary,
            "parameters": self.parameters(schemas),
            "responses": { "default": { "description": "Refused", "content": problem } },
        });
        if self.is_login {
            operation["security"] = json!([]);
        }
        if self.method != Method::GET && self.refusal.is_none() {
            operation["responses"]["202"] = json!({ "description": "Published over MQTT" });
        }
        if let Some((status, media, schema)) = self.content {
            operation["responses"][status] =
                json!({ "description": "Done", "content": content(media, schema(schemas)) });
        }
        if let Some(schema) = self.body {
            operation["requestBody"] =
                json!({ "required": true, "content": content("application/json", schema(schemas)) });
        }
        operation
    }

    fn parameters(&self, schemas: &mut SchemaGenerator) -> Vec<Value> {
        let variables = self.path.split('/').filter_map(|level| level.strip_prefix('{')?.strip_suffix('}'));
        let in_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let mut parameters: Vec<_> = variables.map(in_path).collect();
        if self.method != Method::GET && !self.is_login {
            parameters.push(json!({ "name": repeats::HEADER, "in": "header", "schema": { "type": "string" } }));
        }
        let query = self.query.map_or(Value::Null, |schema| schema(schemas).to_value());
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            parameters.push(json!({ "name": name, "in": "query", "required": required, "schema": schema }));
        }
        parameters
    }
}

fn describe(operations: &[Operation]) -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = Value::Object(Map::new());
    for operation in operations {
        paths[operation.path][operation.method.as_str().to_lowercase()] = operation.describe(&mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "mahas", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "security": [{}, { "login": [] }],
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": { "login": { "type": "http", "scheme": "basic" } },
        },
    })
}
