//! One call on a lasting session, with tables and a progress of its own.

use std::sync::Arc;

use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::error::Result;
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;

use super::catalog::layer::{Guests, Layer};
use super::progress::Progress;
use super::statements::run_with;
use super::stores::stores_of;
use super::syntax::binding::Parameters;

/// What its statements create or set stays in the session. Visits may overlap.
#[derive(Clone)]
pub struct Visit {
    lasting: SessionContext,
    own: SessionContext,
    guests: Arc<Guests>,
}

impl Visit {
    /// A visit without tables.
    pub fn new(session: &SessionContext) -> Self {
        let mut state = session.state();
        let defaults = &state.config().options().catalog;
        let (catalog, schema) = (defaults.default_catalog.clone(), defaults.default_schema.clone());
        let guests = Arc::new(Guests { catalog, schema, tables: MemorySchemaProvider::new() });
        let (inner, stores) = (state.catalog_list().clone(), stores_of(state.runtime_env()));
        state.register_catalog_list(Arc::new(Layer { inner, stores, guests: Some(guests.clone()) }));
        state.config_mut().set_extension(Arc::new(Progress::default()));
        Self { lasting: session.clone(), own: SessionContext::new_with_state(state), guests }
    }

    /// Adds a table, which hides any of the session's that has its name.
    pub fn add_table(&self, name: String, table: Arc<dyn TableProvider>) -> Result<()> {
        self.guests.tables.register_table(name, table).map(drop)
    }

    /// The session as this call sees it.
    pub fn context(&self) -> &SessionContext {
        &self.own
    }

    /// Like [`run_with`].
    pub async fn run(&self, statement: Statement, parameters: &Parameters) -> Result<DataFrame> {
        use ast::Statement::{Deallocate, Prepare, Set};
        let changes_state = match &statement {
            Statement::Statement(inner) => matches!(**inner, Set(_) | Prepare { .. } | Deallocate { .. }),
            other => matches!(other, Statement::Reset(_)),
        };
        let frame = run_with(&self.own, statement, parameters).await?;
        if changes_state {
            let (mut changed, lasting) = (self.own.state(), self.lasting.state_ref());
            let mut lasting = lasting.write();
            changed.register_catalog_list(lasting.catalog_list().clone());
            *lasting = changed;
        }
        Ok(frame)
    }
}
