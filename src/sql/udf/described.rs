//! What DataFusion learns from a spec besides how to run it.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use datafusion::logical_expr::{DocSection, Documentation, Signature, Volatility};

use crate::functions::FunctionSpec;

#[derive(Debug)]
pub(super) struct Described {
    pub spec: &'static FunctionSpec,
    pub signature: Signature,
    documentation: OnceLock<Documentation>,
}

impl Described {
    pub(super) fn new(spec: &'static FunctionSpec) -> Self {
        let mut signature = Signature::user_defined(Volatility::Immutable);
        // DataFusion gives each name one place, so it would take what follows several tensors for another of them.
        if !spec.params().iter().any(|param| param.arity.repeats() && !param.kind.is_constant()) {
            signature.parameter_names = Some(spec.params().iter().map(|param| param.name.into()).collect());
        }
        Self { spec, signature, documentation: OnceLock::new() }
    }

    pub(super) fn documentation(&self) -> &Documentation {
        self.documentation.get_or_init(|| {
            let (spec, section) =
                (self.spec, DocSection { include: true, label: "Tensor Functions", description: None });
            let builder =
                Documentation::builder(section, spec.summary(), spec.signature()).with_sql_example(spec.example());
            spec.param_docs()
                .into_iter()
                .fold(builder, |builder, (name, about)| builder.with_argument(name, about))
                .build()
        })
    }
}

impl PartialEq for Described {
    fn eq(&self, other: &Self) -> bool {
        self.spec.name() == other.spec.name()
    }
}

impl Eq for Described {}

impl Hash for Described {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.spec.name().hash(state);
    }
}
