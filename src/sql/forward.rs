//! Methods of DataFusion's async traits that compile quickly.
//!
//! `async_trait` gives each method bounds on its lifetimes. Under any bounds the compiler proves afresh that `Expr` and
//! `LogicalPlan` are `Send`, which takes it five seconds for each method. Without them it remembers the proof.

/// Implements such a method by an inherent `async fn`. Each reference among its arguments needs a lifetime of its own.
macro_rules! forward {
    ($own:ty, $method:ident<$($life:lifetime),*>($($name:ident: $kind:ty),*) -> $result:ty = $inherent:ident) => {
        fn $method<'own, $($life,)* 'all>(&'own self, $($name: $kind),*) -> futures::future::BoxFuture<'all, $result>
        where
            'own: 'all,
            $($life: 'all,)*
            Self: 'all,
        {
            // The type of the last argument implies the bounds.
            fn boxed<'all, $($life),*>(
                own: &'all $own,
                $($name: $kind,)*
                _: std::marker::PhantomData<&'all ($(&$life (),)*)>,
            ) -> futures::future::BoxFuture<'all, $result> {
                Box::pin(own.$inherent($($name),*))
            }
            boxed(self, $($name,)* std::marker::PhantomData)
        }
    };
    ($own:ty, scan = $inherent:ident) => {
        $crate::sql::forward::forward!($own, scan<'a, 'b, 'c>(
            session: &'a dyn Session, columns: Option<&'b Vec<usize>>, filters: &'c [Expr], limit: Option<usize>
        ) -> Result<Plan> = $inherent);
    };
    ($own:ty, create_physical_plan = $inherent:ident) => {
        $crate::sql::forward::forward!($own, create_physical_plan<'a, 'b>(
            plan: &'a LogicalPlan, session: &'b dyn Session
        ) -> Result<Plan> = $inherent);
    };
}

pub(crate) use forward;
