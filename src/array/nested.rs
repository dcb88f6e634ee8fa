pub struct RaggedOptions;
